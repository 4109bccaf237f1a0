#pragma once

#include <optional>
#include <string>

namespace bobbin::detail {

/// A loaded module, other than libc, that uses the function `name` of libc: its file, or "the program".
[[nodiscard]] std::optional<std::string> find_importer_of(const std::string& name);

}  // namespace bobbin::detail
