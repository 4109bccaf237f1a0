#pragma once

#include <cstddef>
#include <mutex>

/// The locking allocator takes its lock for blocks of this size.
inline constexpr std::size_t kSizeThatLocks = 12'345;
extern std::mutex allocator_lock;

extern "C" {

/// Reads up to `size` bytes, and returns the first, or -1.
int read_first_byte(int descriptor, std::size_t size);

/// The library's getaddrinfo() gives "N.test" the address 127.0.0.N, but not between these two calls.
void hold_lookups();
void let_lookups_finish();

/// How many lookups have got as far as that wait.
int lookups_begun();

/// The library's next connect() that succeeds calls `meanwhile`, and then says that it is in progress.
void slow_down_next_connect(void (*meanwhile)());

}  // extern "C"
