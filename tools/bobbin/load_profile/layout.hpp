#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "load_profile/csv_parser.hpp"
#include "load_profile/known_formats.hpp"
#include "load_profile/profile.hpp"

namespace bobbin::tool {

/// How much of a file is searched for its header.
inline constexpr std::size_t kHeadBytes = std::size_t{64} << 10;

struct Column {
  std::size_t index = 0;
  std::string name{};
  std::optional<Nanoseconds> unit{};  ///< Of a number that has none of its own.
};

/// What the two columns that are read say of a request.
enum class Timing { kStartAndDuration, kStartAndEnd, kEndAndDuration };

/// Where a file keeps its requests.
struct Layout {
  Dialect dialect{};
  std::size_t first_line = 1;  ///< Rows that start above it are titles, or the header.
  std::size_t width = 0;       ///< The cells of a full row.
  bool may_be_wider = false;   ///< Only the first columns are known.
  Timing timing = Timing::kStartAndDuration;
  Column time{};                      ///< The ends, with kEndAndDuration.
  Column duration{};                  ///< The ends, with kStartAndEnd.
  std::optional<std::size_t> date{};  ///< A column of dates that goes with a `time` of day.

  /// A known format, and those of its columns that the file has.
  const KnownFormat* known = nullptr;
  bool has_whole_durations = false;  ///< Durations have a unit only because the format says so, and no fractions.
  std::optional<std::size_t> filtered{};
  std::optional<std::size_t> label{};
  std::optional<std::size_t> thread{};
  std::optional<Column> elapsed{};  ///< The format's own durations, for SubResults, if `duration` is another column.
};

/// Finds in `head`, the start of a file, a known format or else the first row that has both columns, under any usual
/// delimiter. Throws ProfileError if there is none, or if it leaves a choice of columns.
[[nodiscard]] Layout find_layout(std::string_view head, const ProfileFormat& format);

}  // namespace bobbin::tool
