// The three-state mutex of Drepper's "Futexes Are Tricky", after a short spin.
//
// Unlike his, it is released by a load and a store, so it costs one atomic instruction and not two. A waiter that marks
// the lock between those two is not woken. It usually sees the store on its way to sleep, but not if the holder is
// preempted between the two instructions. So no waiter sleeps for longer than kLongestSleep before it looks again.
// Mutual exclusion does not depend on that: only the holder makes the lock free, and it is only taken from there.

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "base/futex.hpp"
#include "base/platform.hpp"

namespace bobbin::detail {
namespace {

constexpr timespec kLongestSleep{.tv_sec = 0, .tv_nsec = 1'000'000};

constinit std::atomic<std::size_t> sleepers{0};

}  // namespace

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
  ++sleepers;
  while (state_.exchange(kHeldWithSleepers, std::memory_order_acquire) != kFree) {
    system_call(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kHeldWithSleepers, &kLongestSleep);
  }
  --sleepers;
}

bool Lock::has_any_sleeper() noexcept { return sleepers.load() != 0; }

void Lock::wake_one(const std::atomic<std::uint32_t>& state) noexcept { futex_wake(state, 1); }

}  // namespace bobbin::detail
