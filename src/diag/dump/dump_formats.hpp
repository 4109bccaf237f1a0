#pragma once

#include <string>

#include "diag/dump/snapshot.hpp"

namespace bobbin::detail {

/// Rises when a reader of the last version could misread a JSON dump.
inline constexpr int kDumpVersion = 1;

/// For people: deadlocks first, and threads that do the same thing at the same place together.
[[nodiscard]] std::string dump_as_text(const Snapshot& snapshot);

/// In the shape of the JDK's Thread.dump_to_file, with a line for each thread.
[[nodiscard]] std::string dump_as_json(const Snapshot& snapshot);

}  // namespace bobbin::detail
