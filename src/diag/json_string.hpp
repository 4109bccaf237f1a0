#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bobbin::detail {

/// `text` as a JSON string, quotes included. It is printable ASCII and what lies beyond U+FFFF, so a terminal only
/// displays it. What is not UTF-8 becomes U+FFFD.
[[nodiscard]] std::string json_string(std::string_view text);

/// An array of them, on one line.
[[nodiscard]] std::string json_strings(const std::vector<std::string>& texts);

}  // namespace bobbin::detail
