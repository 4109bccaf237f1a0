#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace bobbin::detail {

/// The pieces of `text` between any of `separators`, without the empty ones.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// `text` as a decimal number above zero, if that is all it holds besides white space.
[[nodiscard]] std::optional<std::uint64_t> parse_positive(std::string_view text);

constexpr char to_lower_ascii(char byte) noexcept {
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

constexpr bool equal_in_any_case(std::string_view left, std::string_view right) noexcept {
  return std::ranges::equal(left, right, {}, to_lower_ascii, to_lower_ascii);
}

}  // namespace bobbin::detail
