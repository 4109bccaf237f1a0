#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "load_profile/profile.hpp"

namespace bobbin::tool {

/// How much of a file is searched for its header.
inline constexpr std::size_t kHeadBytes = std::size_t{64} << 10;

struct Column {
  std::size_t index = 0;
  std::string name{};
  std::optional<Nanoseconds> unit{};  ///< Of a number that has none of its own.
};

/// Where a file keeps its requests.
struct Layout {
  char delimiter = ',';
  std::size_t first_line = 1;  ///< Rows that start above it are titles, or the header.
  std::size_t width = 0;       ///< The cells of a full row.
  Column time{};
  Column duration{};
  std::optional<std::size_t> date{};  ///< A column of dates that goes with a `time` of day.
  bool has_jmeter_unit = false;       ///< Durations count as milliseconds only because the header is JMeter's.
};

/// Finds in `head`, the start of a file, the first row that has both columns, under any usual delimiter.
/// Throws Flaw if there is none, or if it leaves a choice of columns.
[[nodiscard]] Layout find_layout(std::string_view head, const ProfileFormat& format);

}  // namespace bobbin::tool
