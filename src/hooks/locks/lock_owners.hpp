#pragma once

#include <cstddef>

// Where a hooked lock keeps its holder's this_thread::id(), or 0. A dump reads that through the kernel, since nothing
// keeps the lock alive meanwhile and a plain load could fault.

namespace bobbin::detail {

inline constexpr std::size_t kMutexOwnerOffset = 24;
inline constexpr std::size_t kRwlockWriterOffset = 8;

}  // namespace bobbin::detail
