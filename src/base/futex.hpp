#pragma once

#include <linux/futex.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>

#include "base/blocking_system_call.hpp"
#include "base/clock.hpp"
#include "base/system_call.hpp"

namespace bobbin::detail {

/// Blocks the platform thread while `word` holds `expected`. May return for no reason.
/// Returns false once `deadline`, in real time, has passed.
inline bool futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t expected,
                       Deadline deadline = kNever) noexcept {
  const timespec until = to_timespec(deadline.time_since_epoch());
  return blocking_system_call(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                              deadline == kNever ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY) != -ETIMEDOUT;
}

/// Blocks the platform thread for `length` of real time.
inline void pause_platform_thread(std::chrono::nanoseconds length) noexcept {
  const std::atomic<std::uint32_t> nothing{0};
  for (const Deadline end = real_now() + length; futex_wait(nothing, 0, end);) {
  }
}

/// Uses only the address, so the word may already be gone. Safe in a signal handler.
inline void futex_wake(const std::atomic<std::uint32_t>& word, int threads = INT_MAX) noexcept {
  system_call(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads);
}

}  // namespace bobbin::detail
