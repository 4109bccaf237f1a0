#pragma once

#include <atomic>
#include <cstdint>

// An interruption is an early end of work that may have been in the middle of an exchange on a connection: a stop that
// ends a wait, a socket's time limit, or the failure of a task or of work that the thread has waited for. The program
// may catch the exception, so a ResourcePool's lease checks here whether its resource is still safe to reuse.
//
// One counter numbers the interruptions of all threads, so the check also works for a lease that has changed threads.
// Relaxed: whatever hands a lease to a thread orders the two uses of the counter.

namespace bobbin::detail {

inline constinit std::atomic<std::uint64_t> interruption_count{0};
inline constinit thread_local std::uint64_t own_last_interruption = 0;

inline void note_interruption() noexcept {
  own_last_interruption = interruption_count.fetch_add(1, std::memory_order_relaxed) + 1;
}

[[nodiscard]] inline std::uint64_t count_interruptions() noexcept {
  return interruption_count.load(std::memory_order_relaxed);
}

/// Whether the calling thread has had an interruption since count_interruptions() returned `count`.
[[nodiscard]] inline bool was_interrupted_since(std::uint64_t count) noexcept { return own_last_interruption > count; }

}  // namespace bobbin::detail
