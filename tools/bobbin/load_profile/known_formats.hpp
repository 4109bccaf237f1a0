#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "load_profile/csv_parser.hpp"
#include "quantities.hpp"

namespace bobbin::tool {

/// Tells requests from the other rows by one of their cells, in any letter case.
struct RowFilter {
  enum class Rule { kNone, kKeepIfEqual, kLeaveOutIfStartsWith };

  Rule rule = Rule::kNone;
  std::string_view column{};
  std::string_view text{};
  std::string_view reason{};  ///< As in LeftOut.
  std::string_view others{};  ///< With kKeepIfEqual, a list of all else that the cell may be, if there is such a list.
};

/// The results of a load tool. A list has spaces between its items, and an item has bars between its alternatives.
struct KnownFormat {
  std::string_view name{};

  /// The names that mark a row as its header, in any order.
  std::string_view header{};

  /// Without a header: the names of its first columns, and the first cells of the rows by which it is known.
  /// A cell is a word, <any>, <number>, <time>, <epoch_ns> or <empty>.
  std::string_view columns{};
  std::array<std::string_view, 2> rows{};
  Quotes quotes = Quotes::kAroundCells;

  /// The columns for two of these three. The first of `durations` is read, and a flag may choose another.
  std::string_view start{};
  std::string_view end{};
  std::string_view durations{};
  std::optional<Nanoseconds> time_unit{};
  std::optional<Nanoseconds> duration_unit{};
  std::string_view whole_unit{};  ///< The name of `duration_unit`, if the tool writes no fractions of it.

  RowFilter filter{};

  /// The columns that show which rows are SubResults.
  std::string_view label{};
  std::string_view thread{};
};

[[nodiscard]] std::span<const KnownFormat> known_formats();

}  // namespace bobbin::tool
