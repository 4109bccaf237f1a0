#pragma once

#include <cstddef>

// Where a hooked lock keeps its holder's this_thread::id(), or 0. A dump reads that through the kernel, since those who
// wait for such a lock may stand in no queue that keeps it alive.

namespace bobbin::detail {

inline constexpr std::size_t kMutexOwnerOffset = 24;
inline constexpr std::size_t kRwlockWriterOffset = 8;

}  // namespace bobbin::detail
