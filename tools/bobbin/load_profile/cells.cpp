#include "load_profile/cells.hpp"

#include <algorithm>

#include "load_profile/profile_error.hpp"

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

constexpr const char* kNotATime = "is not a time such as 2025-03-14T09:26:53.589Z or 1741944413589";

/// The one unit, if any, in which `count` is an epoch time between 1990 and 2100.
std::optional<Nanoseconds> epoch_unit(std::int64_t count) {
  for (const Nanoseconds unit : std::initializer_list<Nanoseconds>{1s, 1ms, 1us, 1ns}) {
    if (count >= 631'152'000s / unit && count < 4'102'444'800s / unit) return unit;
  }
  return std::nullopt;
}

/// Whether `count` may be a date between 1990 and 2100, as the days that a spreadsheet counts from 1900.
bool may_be_spreadsheet_date(std::int64_t count) { return count >= 32'874 && count < 73'051; }

CellValue read_numeric_time(std::string_view text, std::optional<Nanoseconds> unit, Calendar& calendar) {
  const std::optional<Number> number = read_number(text);
  if (number && !number->suffix.empty()) unit = find_unit(number->suffix);
  if (!number || (!number->suffix.empty() && !unit)) {
    throw BadCell(calendar.read(text) ? "is a date without a time of day" : kNotATime);
  }
  if (!unit) unit = epoch_unit(number->whole);
  if (!unit && may_be_spreadsheet_date(number->whole)) {
    throw BadCell(
        "may be a spreadsheet's count of days; save the column as dates with times, or else give --time-unit");
  }
  if (!unit) throw BadCell("is not an epoch time and has no unit; give --time-unit, such as s or ms");
  if (number->last_digit * *unit > 1s && number->last_digit > 1000) {
    throw BadCell("has lost its last digits, as happens in a spreadsheet; use the original file");
  }
  return {number->times(*unit), number};
}

}  // namespace

CellValue read_time(std::string_view text, std::optional<Nanoseconds> unit, Calendar& calendar) {
  std::size_t start = text.find(':');
  if (start == std::string_view::npos) return read_numeric_time(text, unit, calendar);

  // In a web server's 14/Mar/2025:09:26:53, the first colon comes after the year.
  const std::size_t after_colon = start + 1;
  while (start > 0 && text[start - 1] >= '0' && text[start - 1] <= '9') --start;
  if (after_colon - start > 3) start = after_colon;
  std::string_view day = text.substr(0, start);
  day = day.substr(0, day.find_last_not_of("Tt ,:_") + 1);
  std::string_view rest = text.substr(start);

  const auto clock = take_time_of_day(rest);
  const auto midnight = day.empty() ? 0ns : calendar.read(day);
  if (!clock || !midnight) throw BadCell(kNotATime);
  const auto zone = rest.empty() ? 0ns : read_zone(rest);
  if (!zone) throw BadCell("does not end in a zone such as Z or +01:00");
  const TimeKind kind = rest.empty() ? TimeKind::kWithoutZone : TimeKind::kUniversal;
  return {.value = *midnight + *clock - *zone, .kind = day.empty() ? TimeKind::kWithoutDate : kind};
}

CellValue read_duration(std::string_view text, std::optional<Nanoseconds> unit) {
  if (std::ranges::count(text, ':') == 2) {
    std::string_view rest = text;
    if (const auto length = take_time_of_day(rest); length && rest.empty()) return {*length};
  }
  const std::optional<Number> number = read_number(text);
  if (number && !number->suffix.empty()) unit = find_unit(number->suffix);
  if (!number || (!number->suffix.empty() && !unit)) throw BadCell("is not a duration such as 250, 0.25s or 250ms");
  if (!unit) throw BadCell("has no unit; give --duration-unit, such as ms or s");
  return {number->times(*unit), number};
}

}  // namespace bobbin::tool
