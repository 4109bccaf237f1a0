#include "load_profile/decimal_marks.hpp"

#include <algorithm>

#include "load_profile/profile_error.hpp"

namespace bobbin::tool {

void DecimalMarks::note(const Number& number, std::string_view text, std::size_t line, std::size_t index, Field field) {
  for (AmbiguousCells& cells : ambiguous_) {
    if (cells.field != field) continue;
    cells.is_proved_decimal |= number.decimal_mark == cells.mark;
    cells.has_bare_numbers |= number.decimal_mark == 0 && number.ambiguous_mark == 0;
    if (number.ambiguous_mark != cells.mark) continue;
    if (cells.requests.empty()) {
      cells.first_text = text;
      cells.first_line = line;
    }
    cells.requests.resize(index);
    cells.requests.push_back(true);
  }
}

bool DecimalMarks::is_proved(char mark) const {
  return std::ranges::any_of(ambiguous_,
                             [=](const AmbiguousCells& each) { return each.mark == mark && each.is_proved_decimal; });
}

bool DecimalMarks::is_decimal(const AmbiguousCells& cells) const {
  if (given_) return *given_ == cells.mark;
  if (cells.is_proved_decimal) return true;
  if (is_proved('.') != is_proved(',')) return is_proved(cells.mark);
  if (delimiter_ == ';' ? !cells.has_bare_numbers : cells.mark == '.') return true;
  throw ProfileError(cells.first_line, "the mark in " + excerpt(cells.first_text) +
                                           " may set off decimals or thousands; give --decimal-mark point or comma");
}

void DecimalMarks::resolve(std::vector<Request>& requests) const {
  for (const AmbiguousCells& cells : ambiguous_) {
    if (cells.requests.empty() || is_decimal(cells)) continue;
    for (std::size_t index = 0; index < cells.requests.size(); ++index) {
      // No overflow: such a number is under 1,000, and no unit is longer than an hour.
      if (cells.requests[index]) requests[index].*cells.field *= 1000;
    }
  }
}

}  // namespace bobbin::tool
