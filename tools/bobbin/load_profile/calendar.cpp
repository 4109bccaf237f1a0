#include "load_profile/calendar.hpp"

#include <cctype>
#include <sstream>

// Where GCC 12 inlines from_stream(), it wrongly finds that the seconds may be used before they are read.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <date/date.h>
#pragma GCC diagnostic pop

#include "load_profile/profile_error.hpp"

namespace bobbin::tool {
namespace {

std::optional<Nanoseconds> parse_date(const std::string& text, std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    std::istringstream stream(text);
    date::year_month_day day{};
    if (!date::from_stream(stream, format, day) || stream.peek() != EOF || !day.ok()) continue;
    if (day.year() >= date::year(1970) && day.year() < date::year(2200)) return date::sys_days(day).time_since_epoch();
  }
  return std::nullopt;
}

bool starts_with_digit(std::string_view text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; }

/// Takes one digit or two, whose value must be below `limit`.
std::optional<int> take_field(std::string_view& text, int limit) {
  if (!starts_with_digit(text)) return std::nullopt;
  int value = 0;
  for (int digits = 0; digits < 2 && starts_with_digit(text); ++digits, text.remove_prefix(1)) {
    value = (value * 10) + (text[0] - '0');
  }
  return value < limit ? std::optional(value) : std::nullopt;
}

/// Takes `word`, which is in lower case, in any case.
bool take_word(std::string_view& text, std::string_view word) {
  if (text.size() < word.size()) return false;
  for (std::size_t at = 0; at < word.size(); ++at) {
    if (std::tolower(static_cast<unsigned char>(text[at])) != word[at]) return false;
  }
  text.remove_prefix(word.size());
  return true;
}

}  // namespace

std::optional<Nanoseconds> Calendar::read(std::string_view text) {
  if (const auto known = known_.find(text); known != known_.end()) return known->second;
  const std::optional<Nanoseconds> day = parse(std::string(text));
  if (!day) return std::nullopt;
  known_.emplace(text, *day);
  if (!ambiguous_.empty() && known_.size() > 1) {
    throw BadCell("adds a second date to a file in which " + excerpt(ambiguous_) +
                  " may start with the day or the month; give --date-order dmy or mdy");
  }
  return day;
}

std::optional<Nanoseconds> Calendar::parse(const std::string& text) {
  if (const auto day = parse_date(text, {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%b/%Y", "%d-%b-%Y",
                                         "%d %b %Y", "%b %d, %Y", "%a, %d %b %Y", "%d-%b-%y", "%d.%m.%y"})) {
    return day;
  }
  const auto day_first = parse_date(text, {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"});
  const auto month_first = parse_date(text, {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"});
  if (order_ != DateOrder::kUnknown) return order_ == DateOrder::kDayFirst ? day_first : month_first;
  if (day_first && month_first && day_first != month_first) ambiguous_ = text;
  return day_first ? day_first : month_first;
}

std::optional<Nanoseconds> take_time_of_day(std::string_view& text) {
  auto hour = take_field(text, 24);
  const auto minute = take_word(text, ":") ? take_field(text, 60) : std::nullopt;
  const auto second = take_word(text, ":") ? take_field(text, 61) : 0;  // 60 is a leap second.
  if (!hour || !minute || !second) return std::nullopt;

  Nanoseconds fraction{};
  if (take_word(text, ".") || take_word(text, ",")) {
    for (Nanoseconds place = std::chrono::milliseconds(100); starts_with_digit(text); text.remove_prefix(1)) {
      fraction += (text[0] - '0') * place;
      place /= 10;
    }
  }
  while (take_word(text, " ") || take_word(text, "\u202f")) {
  }
  if (const bool is_morning = take_word(text, "am"); is_morning || take_word(text, "pm")) {
    if (*hour < 1 || *hour > 12) return std::nullopt;
    hour = date::make24(std::chrono::hours(*hour), !is_morning).count();
    take_word(text, " ");
  }
  return std::chrono::hours(*hour) + std::chrono::minutes(*minute) + std::chrono::seconds(*second) + fraction;
}

std::optional<Nanoseconds> read_zone(std::string_view text) {
  if ((take_word(text, "z") || take_word(text, "utc") || take_word(text, "gmt")) && text.empty()) return Nanoseconds{};
  const bool is_behind = take_word(text, "-");
  if (!is_behind && !take_word(text, "+")) return std::nullopt;
  const auto hours = take_field(text, 24);
  take_word(text, ":");
  const auto minutes = text.empty() ? 0 : take_field(text, 60);
  if (!hours || !minutes || !text.empty()) return std::nullopt;
  return (std::chrono::hours(*hours) + std::chrono::minutes(*minutes)) * (is_behind ? -1 : 1);
}

}  // namespace bobbin::tool
