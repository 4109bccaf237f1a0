#include "load_profile/number.hpp"

#include <charconv>
#include <cmath>
#include <string>

#include "load_profile/profile_error.hpp"

namespace bobbin::tool {
namespace {

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// Takes `mark` and the three digits that follow it, and returns those. Takes nothing if `text` goes on otherwise.
std::string_view take_thousands(std::string_view& text, std::string_view mark) {
  if (!text.starts_with(mark)) return {};
  std::string_view rest = text.substr(mark.size());
  const std::string_view digits = take_digits(rest);
  if (digits.size() != 3) return {};
  text = rest;
  return digits;
}

void append_digits(std::int64_t& whole, std::string_view digits) {
  for (const char digit : digits) {
    if (__builtin_mul_overflow(whole, 10, &whole) || __builtin_add_overflow(whole, digit - '0', &whole)) {
      throw BadCell("is too large");
    }
  }
}

/// Takes the groups of thousands that follow the first one, unless they may as well be a fraction.
void take_groups(std::string_view& text, Number& number) {
  for (const std::string_view mark : {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"}) {
    std::string_view rest = text;
    if (take_thousands(rest, mark).empty()) continue;
    if (mark == "," || mark == ".") {
      if (!rest.starts_with(',') && !rest.starts_with('.')) {
        if (!rest.starts_with('e') && !rest.starts_with('E')) number.ambiguous_mark = mark[0];
        return;
      }
      number.decimal_mark = mark == "," ? '.' : ',';
    }
    for (std::string_view digits; !(digits = take_thousands(text, mark)).empty();) append_digits(number.whole, digits);
    return;
  }
}

/// Returns how many digits the fraction has.
std::size_t take_fraction(std::string_view& text, Number& number) {
  if (!text.starts_with('.') && !text.starts_with(',')) return 0;
  const char mark = text[0];
  if (number.decimal_mark != 0 && number.decimal_mark != mark) return 0;
  if (number.ambiguous_mark == 0) number.decimal_mark = mark;
  text.remove_prefix(1);
  const std::string_view digits = take_digits(text);
  for (std::size_t at = digits.size(); at > 0; --at) number.fraction = (number.fraction + (digits[at - 1] - '0')) / 10;
  return digits.size();
}

void take_exponent(std::string_view& text, Number& number, std::size_t decimals) {
  if (!text.starts_with('e') && !text.starts_with('E')) return;
  int exponent = 0;
  const auto [rest, error] = std::from_chars(text.begin() + (text.substr(1, 1) == "+" ? 2 : 1), text.end(), exponent);
  if (error != std::errc{}) return;
  text = {rest, text.end()};
  double value = (static_cast<double>(number.whole) + number.fraction) * std::pow(10.0, exponent);
  if (!(value < 9e18)) throw BadCell("is too large");
  if (std::abs(value - std::round(value)) < value * 1e-15) value = std::round(value);  // 8.8E+02 is a whole number.
  number.whole = static_cast<std::int64_t>(value);
  number.fraction = value - std::floor(value);
  number.last_digit = std::pow(10.0, exponent - static_cast<double>(decimals));
}

}  // namespace

Nanoseconds Number::times(Nanoseconds unit) const {
  std::int64_t count = 0;
  if (__builtin_mul_overflow(whole, unit.count(), &count) ||
      __builtin_add_overflow(count, std::llround(fraction * static_cast<double>(unit.count())), &count)) {
    throw BadCell("is too large");
  }
  return Nanoseconds(count);
}

std::optional<Number> read_number(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);

  Number number;
  const std::string_view first = take_digits(text);
  append_digits(number.whole, first);
  if (!text.empty() && !first.empty() && first.size() <= 3 && first[0] != '0') take_groups(text, number);
  const std::size_t decimals = take_fraction(text, number);
  if (first.empty() && decimals == 0) return std::nullopt;
  take_exponent(text, number, decimals);
  if (is_negative && (number.whole > 0 || number.fraction > 0)) throw BadCell("is negative");

  for (const std::string_view space : {" ", "\u00a0", "\u202f"}) {
    while (text.starts_with(space)) text.remove_prefix(space.size());
  }
  number.suffix = text;
  return number;
}

}  // namespace bobbin::tool
