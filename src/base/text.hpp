#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace bobbin::detail {

/// The pieces of `text` between any of `separators`, without the empty ones.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// `text` as a decimal number above zero, if that is all it holds besides white space.
[[nodiscard]] std::optional<std::uint64_t> parse_positive(std::string_view text);

}  // namespace bobbin::detail
