#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "load_profile/known_formats.hpp"

namespace bobbin::tool {

/// The row that shows a file to be in a known format.
struct Recognised {
  const KnownFormat* format = nullptr;
  Dialect dialect{};
  std::size_t line = 0;
  bool is_header = false;
  std::vector<std::string> names{};  ///< Of the columns: the header's, or else the format's.
  std::size_t width = 0;             ///< The cells that every request has.
};

/// Finds the first such row in `head`, the start of a file.
[[nodiscard]] std::optional<Recognised> recognise(std::string_view head);

/// Throws ProfileError if `head` starts a file of a kind that load tools write and that is no table.
void refuse_other_files(std::string_view head);

}  // namespace bobbin::tool
