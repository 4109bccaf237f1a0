#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bobbin::detail {

/// The text of a file under /proc or /sys; empty if it cannot be read.
[[nodiscard]] std::string read_system_file(const std::string& path);

/// What follows `start`, such as "\nState:", on its line of a status file under /proc. Empty if there is none.
[[nodiscard]] inline std::string_view status_field(std::string_view status, std::string_view start) noexcept {
  const std::size_t found = status.find(start);
  if (found == std::string_view::npos) return {};
  status.remove_prefix(found + start.size());
  return status.substr(0, status.find('\n'));
}

/// Blocks until all of `text` is written. Throws std::system_error for `action`.
void write_all(int descriptor, std::string_view text, std::string_view action);

/// The names in a folder, without the two dots; none if it cannot be read.
[[nodiscard]] std::vector<std::string> list_folder(const std::string& path);

}  // namespace bobbin::detail
