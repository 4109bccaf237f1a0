#include "load_profile/column_name.hpp"

#include <algorithm>
#include <cctype>
#include <span>

namespace bobbin::tool {
namespace {

constexpr std::string_view kTimeNames[] = {"timestamp", "time",      "datetime",  "date",    "ts",
                                           "start",     "starttime", "startedat", "arrival", "arrivaltime",
                                           "arrivedat", "offset",    "epoch",     "unixtime"};
constexpr std::string_view kDurationNames[] = {"elapsed", "elapsedtime",  "duration",    "servicetime", "service",
                                               "latency", "responsetime", "requesttime", "timetaken",   "took"};

std::span<const std::string_view> usual_names(ColumnRole role) {
  if (role == ColumnRole::kTime) return kTimeNames;
  return kDurationNames;
}

bool is_in_word(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalnum(code) != 0 || code >= 0x80;
}

/// The unit in a key such as "durationms" or "timeinseconds". "Durations" is a plural, so a lone letter is none.
std::optional<Nanoseconds> unit_after_usual_name(std::string_view key, ColumnRole role) {
  for (const std::string_view usual : usual_names(role)) {
    if (!key.starts_with(usual)) continue;
    std::string_view rest = key.substr(usual.size());
    if (rest.starts_with("in")) rest.remove_prefix(2);
    if (const auto unit = find_unit(rest); unit && rest.size() > 1) return unit;
  }
  return std::nullopt;
}

}  // namespace

std::string column_key(std::string_view name) {
  std::string key = lower_case(name);
  for (std::size_t at = 0; (at = key.find("\u00a0", at)) != std::string::npos;) key.replace(at, 2, "  ");
  std::erase_if(key, [](char byte) { return !is_in_word(byte); });
  return key;
}

bool is_usual_name(std::string_view name, ColumnRole role) {
  const std::string key = column_key(name);
  for (const std::string_view usual : usual_names(role)) {
    if (!key.starts_with(usual)) continue;
    const std::string_view rest = std::string_view(key).substr(usual.size());
    // A bare "service" is more often the name of one.
    if (rest.empty() ? usual != "service" : rest == "utc" || (find_unit(rest) && unit_in_name(name))) return true;
  }
  return unit_after_usual_name(key, role).has_value();
}

std::optional<Nanoseconds> unit_in_name(std::string_view name) {
  while (!name.empty() && !is_in_word(name.back())) name.remove_suffix(1);
  std::size_t start = name.size();
  while (start > 0 && is_in_word(name[start - 1])) --start;
  if (const auto unit = find_unit(column_key(name.substr(start)))) return unit;
  const std::string key = column_key(name);
  if (const auto unit = unit_after_usual_name(key, ColumnRole::kDuration)) return unit;
  return unit_after_usual_name(key, ColumnRole::kTime);
}

}  // namespace bobbin::tool
