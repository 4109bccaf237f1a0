#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace bobbin::detail {

/// Writes up to 16 pieces in one system call, so that lines from different threads do not mix. Safe in a signal
/// handler.
void write_to_stderr(std::initializer_list<std::string_view> pieces) noexcept;

/// `text` in double quotes, with control characters and invalid UTF-8 escaped, so that a terminal only displays it.
[[nodiscard]] std::string in_quotes(std::string_view text);

}  // namespace bobbin::detail
