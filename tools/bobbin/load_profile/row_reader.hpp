#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "load_profile/cells.hpp"
#include "load_profile/csv_parser.hpp"
#include "load_profile/decimal_marks.hpp"
#include "load_profile/flaw.hpp"
#include "load_profile/layout.hpp"

namespace bobbin::tool {

[[nodiscard]] Flaw too_many_lines(std::size_t limit);

/// Turns the rows of one file into requests. Its members throw Flaw.
class RowReader {
 public:
  RowReader(Layout layout, const ProfileFormat& format);

  void read(const CsvRow& row);

  /// The requests, as a Profile holds them.
  [[nodiscard]] std::vector<Request> finish() &&;

 private:
  struct Sighting {
    Nanoseconds time{};
    std::size_t line = 0;
  };

  [[nodiscard]] bool is_request(const CsvRow& row) const;
  void check_width(const CsvRow& row) const;
  Nanoseconds read_arrival(const std::string& text, const CsvRow& row);
  Nanoseconds read_service(const std::string& text, const CsvRow& row);

  Layout layout_;
  std::size_t most_lines_;
  Calendar calendar_;
  DecimalMarks marks_;
  std::vector<Request> requests_;
  TimeKind kind_ = TimeKind::kUniversal;
  Sighting earliest_;
  Sighting latest_;
};

}  // namespace bobbin::tool
