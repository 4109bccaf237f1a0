#pragma once

#include <string>
#include <string_view>

namespace bobbin::tool {

/// `text` with control characters and invalid UTF-8 escaped, so that a terminal only displays it, on one line.
/// Quotes and backslashes stay as they are, so a second pass changes nothing.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace bobbin::tool
