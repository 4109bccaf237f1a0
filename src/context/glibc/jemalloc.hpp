#pragma once

#include <cstdint>

#include "context/glibc/layout.hpp"

// jemalloc keeps a cache in each thread's TLS, and frees it in the destructor of a key. Building and freeing one takes
// a hundred times as long as all the rest of a virtual thread's life. So the cache stays in the block for the next
// thread, as it would stay in the worker of a pool, and is freed when the block is destroyed.
//
// It cannot go with the carrier as glibc's does, since jemalloc holds pointers to it. Running each malloc() on the
// carrier's block was rejected: that takes two writes of the thread pointer, which cost more than the call.
//
// Only jemalloc's own shared library is treated so. Any other module with jemalloc linked in may have thread-local
// variables besides, and those have to be new for each thread.

namespace bobbin::detail::glibc {

/// Fills in `found.jemalloc`, if `found.jemalloc.tls` is set and that library is in use. It takes the loader's lock.
void find_jemalloc(Layout& found);

[[nodiscard]] inline bool has_jemalloc_cache(std::uintptr_t block) noexcept {
  return layout.jemalloc.key_value != 0 && at(block, layout.jemalloc.key_value) != 0;
}

/// For a thread that has a cache, and has made its last allocation. Frees the cache if the program has made arenas of
/// its own. It may destroy one once the threads that used it have ended, and the cache would then hold dangling
/// pointers.
void free_jemalloc_cache_unless_reusable() noexcept;

/// For a platform thread. Frees the cache of `block`, whose thread has ended and whose other TLS has been reset.
void free_jemalloc_cache_of(std::uintptr_t block) noexcept;

}  // namespace bobbin::detail::glibc
