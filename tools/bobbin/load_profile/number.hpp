#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "quantities.hpp"

namespace bobbin::tool {

/// A number as a cell spells it, with a decimal point or comma, and perhaps marks between its thousands.
struct Number {
  std::int64_t whole = 0;  ///< Apart from the fraction, since a double cannot hold an epoch time in nanoseconds.
  double fraction = 0;
  double last_digit = 1;    ///< What its last digit is worth, which only an exponent makes more than 1.
  char decimal_mark = 0;    ///< The file's, if this spelling shows it.
  char ambiguous_mark = 0;  ///< As in 1,234 or 1.234. It is read as a decimal mark, but may separate thousands.
  std::string_view suffix;  ///< What follows it, without leading spaces.

  /// This many of `unit`. Throws BadCell if that overflows.
  [[nodiscard]] Nanoseconds times(Nanoseconds unit) const;
};

/// The number that starts `text`, if one does. Throws BadCell if it is negative or too large.
[[nodiscard]] std::optional<Number> read_number(std::string_view text);

}  // namespace bobbin::tool
