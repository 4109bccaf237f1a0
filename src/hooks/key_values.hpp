#pragma once

#include <pthread.h>

#include <climits>
#include <cstdint>

// pthread's thread-specific values, for each virtual thread. OpenSSL, for one, keeps its error queue and a random
// generator there, and uses them without a lock across calls that may park.

namespace bobbin::detail {

/// What pthread_key_create() was told. Read and written with the compiler's atomic functions, relaxed: whoever uses a
/// key has learnt of it from its creator.
struct KeyRecord {
  const void* creator;  // where it was called from; null if the key is not in use, or is a sanitizer's
  void (*destructor)(void*);
  std::uint32_t generation;
  bool has_been_read;
};

inline constinit KeyRecord key_records[PTHREAD_KEYS_MAX]{};

/// The values of the allocator's keys describe the platform thread, and stay with it.
[[nodiscard]] bool is_allocators(const void* creator) noexcept;

[[nodiscard]] void* virtual_key_value(pthread_key_t key) noexcept;

/// Returns 0 or ENOMEM.
[[nodiscard]] int set_virtual_key_value(pthread_key_t key, const void* value) noexcept;

}  // namespace bobbin::detail
