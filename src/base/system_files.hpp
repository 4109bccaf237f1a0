#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bobbin::detail {

/// The text of a file under /proc or /sys; empty if it cannot be read.
[[nodiscard]] std::string read_system_file(const std::string& path);

/// Blocks until all of `text` is written. Throws std::system_error for `action`.
void write_all(int descriptor, std::string_view text, std::string_view action);

/// The names in a folder, without the two dots; none if it cannot be read.
[[nodiscard]] std::vector<std::string> list_folder(const std::string& path);

}  // namespace bobbin::detail
