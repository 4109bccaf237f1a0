#pragma once

#include <csv.h>

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::tool {

inline constexpr std::size_t kLongestRow = std::size_t{1} << 20;
inline constexpr char kDelimiters[] = {';', '\t', ',', '|'};

enum class Quotes { kAroundCells, kNone };

struct Dialect {
  char delimiter = ',';
  Quotes quotes = Quotes::kAroundCells;  ///< With kNone, a quote is text like any other.
};

struct CsvRow {
  std::span<const std::string> cells;  ///< Without the spaces around them. Valid during the callback.
  std::size_t line = 0;                ///< Where it starts, from 1.
  bool has_line_break = true;
};

/// libcsv, with whole rows and their line numbers. Rows with nothing in them are skipped.
class CsvParser : detail::Immovable {
 public:
  CsvParser(Dialect dialect, std::function<void(const CsvRow&)> on_row);
  ~CsvParser();

  /// Takes the next bytes, cut anywhere. Throws ProfileError for bad quoting or a row past kLongestRow, and what
  /// `on_row` throws.
  void feed(std::string_view bytes);
  void finish();

 private:
  static void on_cell(void* text, std::size_t size, void* parser) noexcept;
  static void on_row_end(int terminator, void* parser) noexcept;

  /// `piece` has no line break but at its end, so it ends at most one row, and `on_row_` need not run inside libcsv.
  void feed_piece(std::string_view piece);
  void deliver(bool has_line_break);

  csv_parser parser_{};
  std::function<void(const CsvRow&)> on_row_;
  std::vector<std::string> cells_;  // Reused from row to row: the first cell_count_ are this row's.
  std::size_t cell_count_ = 0;
  std::size_t row_bytes_ = 0;
  std::size_t row_line_ = 1;
  std::size_t line_ = 1;
  bool is_row_complete_ = false;
  bool follows_return_ = false;
};

/// Calls `on_row` for the rows of `head`, the start of a file, as far as they make sense. The last may be cut short.
void parse_head(std::string_view head, Dialect dialect, std::function<void(const CsvRow&)> on_row);

}  // namespace bobbin::tool
