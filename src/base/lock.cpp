// The three-state mutex of Drepper's "Futexes Are Tricky", after a short spin.

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "base/futex.hpp"
#include "base/platform.hpp"

namespace bobbin::detail {

void Lock::lock_contended() noexcept {
  // Backing off lets the holder keep the cache line for several short critical sections in a row.
  constexpr int kLongestPause = 64;
  for (int pause = 1; pause <= kLongestPause; pause *= 2) {
    for (int i = 0; i < pause; ++i) cpu_relax();
    std::uint32_t seen = state_.load(std::memory_order_relaxed);
    if (seen == kFree &&
        state_.compare_exchange_strong(seen, kHeld, std::memory_order_acquire, std::memory_order_relaxed)) {
      return;
    }
  }
  if (is_forked_child()) panic(kForkedChildMessage);  // the holder exists only in the parent
  while (state_.exchange(kHeldWithSleepers, std::memory_order_acquire) != kFree) futex_wait(state_, kHeldWithSleepers);
}

void Lock::wake_one(const std::atomic<std::uint32_t>& state) noexcept { futex_wake(state, 1); }

}  // namespace bobbin::detail
