#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "load_profile/cells.hpp"
#include "load_profile/csv_parser.hpp"
#include "load_profile/decimal_marks.hpp"
#include "load_profile/layout.hpp"
#include "load_profile/profile_error.hpp"
#include "load_profile/sub_results.hpp"

namespace bobbin::tool {

[[nodiscard]] ProfileError too_many_lines(std::size_t limit);

/// Turns the rows of one file into requests. Its members throw ProfileError.
class RowReader {
 public:
  RowReader(Layout layout, const ProfileFormat& format);

  void read(const CsvRow& row);

  /// All of the profile but its path.
  [[nodiscard]] Profile finish() &&;

 private:
  struct TimeOnLine {
    Nanoseconds time{};
    std::size_t line = 0;
  };

  [[nodiscard]] bool is_data(const CsvRow& row) const;
  [[nodiscard]] bool is_filtered_out(const CsvRow& row) const;
  void check_width(const CsvRow& row) const;
  CellValue read_moment(const std::string& text, const CsvRow& row, const Column& column, DecimalMarks::Field field);
  CellValue read_arrival(const std::string& text, const CsvRow& row);
  Nanoseconds read_end(const std::string& text, const CsvRow& row, const CellValue& start);
  Nanoseconds read_service(const std::string& text, const CsvRow& row);
  void note_label(const CsvRow& row);

  Layout layout_;
  std::size_t most_lines_;
  Calendar calendar_;
  DecimalMarks marks_;
  std::vector<Request> requests_;
  SubResults sub_results_;
  std::vector<std::string_view> other_kinds_;  // The items of RowFilter::others.
  std::size_t filtered_out_ = 0;
  TimeKind kind_ = TimeKind::kUniversal;
  TimeOnLine earliest_;
  TimeOnLine latest_;
};

}  // namespace bobbin::tool
