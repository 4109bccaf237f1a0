#pragma once

#include <cstdint>

// Which thread runs the initializer of a static variable or of a pthread_once_t, for dumps. A pthread_once_t has no
// room for that, so the hooks keep it here. The table takes no lock and does not allocate, since an allocator has such
// initializers too. An initializer whose bucket is full is not recorded.

namespace bobbin::detail {

/// For the thread that is about to run the initializer that `guard` protects.
void note_initializer(const void* guard, std::uint64_t thread_id) noexcept;

/// For the same thread, before another thread can retry the initializer.
void forget_initializer(const void* guard) noexcept;

/// The thread's id, or 0. Safe in a signal handler.
[[nodiscard]] std::uint64_t find_initializer(const void* guard) noexcept;

}  // namespace bobbin::detail
