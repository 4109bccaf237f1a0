#include "load_profile/decimal_marks.hpp"

#include <algorithm>

#include "load_profile/flaw.hpp"

namespace bobbin::tool {

void DecimalMarks::note(const Number& number, std::string_view text, std::size_t line, std::size_t index, Field field) {
  for (Doubts& doubts : doubts_) {
    if (doubts.field != field) continue;
    doubts.is_proved_decimal |= number.decimal_mark == doubts.mark;
    doubts.has_bare_numbers |= number.decimal_mark == 0 && number.doubtful_mark == 0;
    if (number.doubtful_mark != doubts.mark) continue;
    if (doubts.requests.empty()) {
      doubts.first_text = text;
      doubts.first_line = line;
    }
    doubts.requests.resize(index);
    doubts.requests.push_back(true);
  }
}

bool DecimalMarks::is_proved(char mark) const {
  return std::ranges::any_of(doubts_, [=](const Doubts& each) { return each.mark == mark && each.is_proved_decimal; });
}

bool DecimalMarks::is_decimal(const Doubts& doubts) const {
  if (given_) return *given_ == doubts.mark;
  if (doubts.is_proved_decimal) return true;
  if (is_proved('.') != is_proved(',')) return is_proved(doubts.mark);
  if (delimiter_ == ';' ? !doubts.has_bare_numbers : doubts.mark == '.') return true;
  throw Flaw(doubts.first_line, "the mark in " + excerpt(doubts.first_text) +
                                    " may set off decimals or thousands; give --decimal-mark point or comma");
}

void DecimalMarks::settle(std::vector<Request>& requests) const {
  for (const Doubts& doubts : doubts_) {
    if (doubts.requests.empty() || is_decimal(doubts)) continue;
    for (std::size_t index = 0; index < doubts.requests.size(); ++index) {
      // No overflow: such a number is under 1,000, and no unit is longer than an hour.
      if (doubts.requests[index]) requests[index].*doubts.field *= 1000;
    }
  }
}

}  // namespace bobbin::tool
