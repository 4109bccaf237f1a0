#include "quantities.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

constexpr std::pair<std::string_view, Nanoseconds> kUnitNames[] = {
    {" ns nsec nanos nanosecond nanoseconds ", 1ns},
    {" us \u00b5s \u03bcs usec micros microsecond microseconds ", 1us},
    {" ms msec msecs millis millisecond milliseconds ", 1ms},
    {" s sec secs second seconds ", 1s},
    {" min mins minute minutes ", 1min},
    {" h hr hour hours ", 1h},
};

[[noreturn]] void refuse_flag(std::string_view flag, std::string_view text, std::string_view expected) {
  throw std::invalid_argument(fmt::format("{} is '{}': expected {}", flag, text, expected));
}

struct Measure {
  double number = 0;
  std::string_view suffix;
};

/// The number, not negative, that starts `text`, and what follows it.
Measure split_measure(std::string_view flag, std::string_view text, std::string_view expected) {
  Measure measure;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), measure.number);
  if (error != std::errc{} || !std::isfinite(measure.number) || std::signbit(measure.number)) {
    refuse_flag(flag, text, expected);
  }
  measure.suffix = {rest, text.end()};
  while (measure.suffix.starts_with(' ')) measure.suffix.remove_prefix(1);
  return measure;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::optional<Nanoseconds> find_unit(std::string_view name) {
  if (name.find(' ') != std::string_view::npos) return std::nullopt;
  const std::string word = ' ' + lower_case(name) + ' ';
  for (const auto& [names, length] : kUnitNames) {
    if (names.find(word) != std::string_view::npos) return length;
  }
  return std::nullopt;
}

Nanoseconds parse_unit(std::string_view flag, std::string_view text) {
  const auto unit = find_unit(text);
  if (!unit) refuse_flag(flag, text, "ns, us, ms, s, min or h");
  return *unit;
}

Nanoseconds parse_length(std::string_view flag, std::string_view text) {
  constexpr std::string_view kExpected = "a length of time with its unit, such as 500ms, 1.5s or 2min";
  const auto [number, suffix] = split_measure(flag, text, kExpected);
  if (number == 0 && suffix.empty()) return {};
  const auto unit = find_unit(suffix);
  if (!unit) refuse_flag(flag, text, kExpected);
  if (number * *unit > 366 * 24h) refuse_flag(flag, text, "at most a year");
  return std::chrono::round<Nanoseconds>(number * *unit);
}

Nanoseconds parse_positive_length(std::string_view flag, std::string_view text) {
  const Nanoseconds length = parse_length(flag, text);
  if (length == 0ns) refuse_flag(flag, text, "a length of time above zero");
  return length;
}

std::size_t parse_count(std::string_view flag, std::string_view text, std::size_t least, std::size_t most) {
  std::size_t count = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc{} || rest != text.end() || count < least || count > most) {
    refuse_flag(flag, text, fmt::format("a whole number from {} to {}", least, most));
  }
  return count;
}

double parse_rate(std::string_view flag, std::string_view text) {
  constexpr std::string_view kExpected = "a rate above zero, such as 400, 400/s or 24000/min";
  const auto [number, suffix] = split_measure(flag, text, kExpected);
  std::optional<Nanoseconds> period;
  if (suffix.empty() || suffix == "rps") period = 1s;
  if (suffix.starts_with('/')) period = find_unit(suffix.substr(1));
  if (!period || number == 0) refuse_flag(flag, text, kExpected);
  const double rate = number / in_seconds(*period);
  if (rate < 1e-6 || rate > 1e9) refuse_flag(flag, text, "from a millionth to a billion requests a second");
  return rate;
}

double parse_share(std::string_view flag, std::string_view text) {
  constexpr std::string_view kExpected = "a share from 0% to 100%, such as 90% or 0.9";
  const auto [number, suffix] = split_measure(flag, text, kExpected);
  if (suffix == "%" && number <= 100) return number / 100;
  if (!suffix.empty() || number >= 1) refuse_flag(flag, text, kExpected);  // A bare 1 may mean 1% or 100%.
  return number;
}

double parse_factor(std::string_view flag, std::string_view text) {
  constexpr std::string_view kExpected = "a factor from 0.001 to 1000000, such as 10 or 10x";
  const auto [number, suffix] = split_measure(flag, text, kExpected);
  if (!(suffix.empty() || suffix == "x") || number < 1e-3 || number > 1e6) refuse_flag(flag, text, kExpected);
  return number;
}

std::string format_count(std::size_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_number(double number) {
  if (std::isnan(number) || number >= 1e19) return fmt::format("{:.3g}", number);  // No count holds it.
  if (number >= 99.95) return format_count(static_cast<std::size_t>(std::round(number)));
  if (number <= 0) return "0";
  std::string text = fmt::format("{:.{}f}", number, 2 - static_cast<int>(std::floor(std::log10(number))));
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string format_share(double share) { return format_number(share * 100) + '%'; }

std::string format_length(std::chrono::duration<double> length) {
  if (length >= 10h) return format_number(length / 1h) + " h";
  if (length >= 1000s) return format_number(length / 1min) + " min";
  if (length >= 999.5ms || length == 0s) return format_number(length / 1s) + " s";
  if (length >= 999.5us) return format_number(length / 1ms) + " ms";
  return format_number(length / 1us) + " us";
}

}  // namespace bobbin::tool
