#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "load_profile/profile.hpp"

namespace bobbin::tool {

/// Reads the dates of one file.
class Calendar {
 public:
  explicit Calendar(DateOrder order) : order_(order) {}

  /// From 1970 to the start of the day, if `text` is a date between then and 2200. An ambiguous date such as 01/02/2024
  /// is accepted while it is the file's only date, since only differences matter. A second date then throws BadCell.
  [[nodiscard]] std::optional<Nanoseconds> read(std::string_view text);

 private:
  [[nodiscard]] std::optional<Nanoseconds> parse(const std::string& text);

  DateOrder order_;
  std::map<std::string, Nanoseconds, std::less<>> known_;  // Parsing a date takes longer than all the rest of a row.
  std::string ambiguous_;
};

/// From midnight to a time such as 14:05, 14:05:09.25 or 2:05:09 PM. Takes it off the front of `text`.
[[nodiscard]] std::optional<Nanoseconds> take_time_of_day(std::string_view& text);

/// How far a zone such as Z, UTC or +01:00 is ahead of UTC.
[[nodiscard]] std::optional<Nanoseconds> read_zone(std::string_view text);

}  // namespace bobbin::tool
