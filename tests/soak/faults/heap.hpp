#pragma once

#include <cstdint>

namespace bobbin::soak {

/// Bytes that have been allocated and not freed. Each allocation is rounded up to a multiple of 32.
struct HeapUse {
  std::int64_t live = 0;    ///< By anyone, libc included.
  std::int64_t cached = 0;  ///< Free blocks that bobbin's block cache keeps, which are not in `live`.
};

[[nodiscard]] HeapUse heap_use() noexcept;

/// Whether the eight aligned bytes around `address` hold what freed memory is overwritten with.
[[nodiscard]] bool looks_freed(const void* address) noexcept;

}  // namespace bobbin::soak
