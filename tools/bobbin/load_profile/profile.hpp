#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "quantities.hpp"

namespace bobbin::tool {

struct Request {
  Nanoseconds arrival{};  ///< From the first arrival.
  Nanoseconds service{};

  friend bool operator==(const Request&, const Request&) = default;
};

/// Rows of a known format that are not requests.
struct LeftOut {
  std::size_t rows = 0;
  std::string reason{};  ///< What they are, to follow "3 rows of".
};

/// Recorded traffic.
struct Profile {
  std::string path{};
  std::string format{};  ///< The load tool that wrote it, if that is known.

  /// Two of these were read, and the third is empty.
  std::string time_column{};
  std::string duration_column{};
  std::string end_column{};

  std::vector<LeftOut> left_out{};
  bool has_spread_times = false;    ///< The ends were whole seconds, and each second's were spread over it.
  std::vector<Request> requests{};  ///< At least one. By arrival, and by service among equals.
};

enum class DateOrder { kUnknown, kDayFirst, kMonthFirst };

inline constexpr std::size_t kMostProfileLines = 20'000'000;
inline constexpr std::size_t kMostProfileBytes = std::size_t{8} << 30;
inline constexpr std::chrono::hours kLongestProfile{366 * 24};
inline constexpr std::chrono::hours kLongestService{24};

/// What the user's flags say of a file. They override what a known format says.
struct ProfileFormat {
  std::optional<std::string> time_column{};  ///< A name, or a number from 1.
  std::optional<std::string> duration_column{};
  std::optional<std::string> end_column{};
  std::optional<Nanoseconds> time_unit{};  ///< Of starts and of ends.
  std::optional<Nanoseconds> duration_unit{};
  std::optional<char> decimal_mark{};
  DateOrder date_order = DateOrder::kUnknown;
  std::size_t most_lines = kMostProfileLines;
};

/// Such as "3 rows of sub-results, 1 row of transaction totals".
[[nodiscard]] std::string describe(const std::vector<LeftOut>& left_out);

/// Reads a CSV file, which may be a pipe. What is broken, ambiguous or past a limit throws
/// std::runtime_error, with the path, the line and the cause.
[[nodiscard]] Profile read_profile(const std::string& path, const ProfileFormat& format);

}  // namespace bobbin::tool
