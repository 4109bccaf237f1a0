#pragma once

#include <optional>
#include <string_view>

#include "load_profile/calendar.hpp"
#include "load_profile/number.hpp"

// What the two cells of a row mean. Both functions throw BadCell. `unit` is for a number that has none of its own.

namespace bobbin::tool {

/// What a time is counted from. Times of different kinds cannot be compared.
enum class TimeKind { kUniversal, kWithoutZone, kWithoutDate };

struct CellValue {
  Nanoseconds value{};
  std::optional<Number> number{};  ///< How it was spelled, if as a number.
  TimeKind kind = TimeKind::kUniversal;
};

[[nodiscard]] CellValue read_time(std::string_view text, std::optional<Nanoseconds> unit, Calendar& calendar);
[[nodiscard]] CellValue read_duration(std::string_view text, std::optional<Nanoseconds> unit);

}  // namespace bobbin::tool
