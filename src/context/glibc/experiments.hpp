#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "context/glibc/layout.hpp"

// What glibc does not publish is found by watching which words it changes. These throw Unsupported, and
// std::system_error if no thread can be started.

namespace bobbin::detail::glibc {

/// A copy of the block of a thread that glibc has just started, before any other code has run on it.
struct BlockImage {
  std::vector<std::byte> bytes;
  std::uintptr_t taken_at = 0;  // that thread's pointer

  /// The thread pointer to pass to at() in order to read the copy.
  [[nodiscard]] std::uintptr_t base() const noexcept {
    return reinterpret_cast<std::uintptr_t>(bytes.data()) - static_cast<std::uintptr_t>(layout.block.begin);
  }
};

/// Fills in `found.destructors`, by registering some on the calling thread. It takes the loader's lock.
void find_destructor_list(Layout& found);

/// Starts a thread that copies its own block and fills in the rest of `layout`.
[[nodiscard]] BlockImage probe_new_thread();

[[nodiscard]] std::span<std::byte> map_small_stack();

/// Returns what pthread_create() does.
[[nodiscard]] int try_start_on(std::span<std::byte> stack, pthread_t& thread, void* (*body)(void*), void* argument,
                               int detach_state) noexcept;

/// Starts a thread on a stack that is never unmapped, so glibc never reuses its descriptor.
[[nodiscard]] pthread_t start_on_own_stack(void* (*body)(void*), void* argument, int detach_state);

}  // namespace bobbin::detail::glibc
