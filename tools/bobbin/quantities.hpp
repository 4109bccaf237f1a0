#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Quantities as people type and read them. Each parse function throws std::invalid_argument, naming `flag`.

namespace bobbin::tool {

using Nanoseconds = std::chrono::nanoseconds;

[[nodiscard]] constexpr double in_seconds(Nanoseconds length) { return std::chrono::duration<double>(length).count(); }

/// `text` with its ASCII letters in lower case.
[[nodiscard]] std::string lower_case(std::string_view text);

/// The length of the unit of time called `name`, such as "ms" or "Seconds".
[[nodiscard]] std::optional<Nanoseconds> find_unit(std::string_view name);

[[nodiscard]] Nanoseconds parse_unit(std::string_view flag, std::string_view text);

/// "500ms" or "1.5 s": from zero to a year.
[[nodiscard]] Nanoseconds parse_length(std::string_view flag, std::string_view text);
[[nodiscard]] Nanoseconds parse_positive_length(std::string_view flag, std::string_view text);

/// A whole number from `least` to `most`.
[[nodiscard]] std::size_t parse_count(std::string_view flag, std::string_view text, std::size_t least,
                                      std::size_t most = 1'000'000'000);

/// "400", "400/s" or "24000/min", as a rate per second above zero.
[[nodiscard]] double parse_rate(std::string_view flag, std::string_view text);

/// "90%" or "0.9", as a share from 0 to 1.
[[nodiscard]] double parse_share(std::string_view flag, std::string_view text);

/// "10" or "10x", from 0.001 to a million.
[[nodiscard]] double parse_factor(std::string_view flag, std::string_view text);

/// With commas between the thousands.
[[nodiscard]] std::string format_count(std::size_t count);

/// "1 thread" or "2 threads".
[[nodiscard]] std::string format_count(std::size_t count, std::string_view noun);

/// To three significant digits, or to a whole number if it has more.
[[nodiscard]] std::string format_number(double number);
[[nodiscard]] std::string format_share(double share);

/// In the unit that suits it.
[[nodiscard]] std::string format_length(std::chrono::duration<double> length);
[[nodiscard]] inline std::string format_seconds(double seconds) {
  return format_length(std::chrono::duration<double>(seconds));
}

}  // namespace bobbin::tool
