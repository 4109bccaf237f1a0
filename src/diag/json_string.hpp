#pragma once

#include <string>
#include <string_view>

namespace bobbin::detail {

/// `text` as a JSON string, quotes included. It is printable ASCII, so a terminal only displays it. What is not UTF-8
/// becomes U+FFFD.
[[nodiscard]] std::string json_string(std::string_view text);

}  // namespace bobbin::detail
