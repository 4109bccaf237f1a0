#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "base/system_call.hpp"

namespace bobbin::detail {

/// Zeroed memory straight from the kernel, for a caller that may be inside the allocator. Null if there is none.
/// A page costs memory only once it is touched.
[[nodiscard]] inline void* map_pages(std::size_t size) noexcept {
  const long address = system_call(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return address < 0 ? nullptr : reinterpret_cast<void*>(address);
}

}  // namespace bobbin::detail
