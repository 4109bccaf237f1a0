#include <bobbin/park/detail/completion.hpp>

#include "base/fork_guard.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {

void Completion::set() noexcept {
  // Release is for is_set(); acquire pairs with the first waiter's publishing of its parker.
  const std::uintptr_t before = word_.exchange(kSet, std::memory_order_acq_rel);
  if (auto* first = reinterpret_cast<Parker*>(before & ~(kCrowd | kSet))) first->signal();
  if ((before & kCrowd) != 0) wake_all(this);
}

WaitResult Completion::wait(const Wait& wait) {
  std::uintptr_t seen = word_.load(std::memory_order_acquire);
  if (seen == kSet) return WaitResult::kSignalled;
  throw_if_forked_child();
  Parker& parker = current_parker();
  if (seen != 0 ||
      !word_.compare_exchange_strong(seen, reinterpret_cast<std::uintptr_t>(&parker), std::memory_order_acq_rel)) {
    return wait_in_crowd(wait);
  }
  const WaitResult result = parker.park(wait);
  if (result == WaitResult::kSignalled) return result;
  for (seen = word_.load(std::memory_order_relaxed); seen != kSet;) {
    if (word_.compare_exchange_weak(seen, seen & kCrowd, std::memory_order_relaxed)) return result;
  }
  parker.await_signal(wait);
  return WaitResult::kSignalled;
}

WaitResult Completion::wait_in_crowd(const Wait& wait) {
  Wait queued = wait;
  queued.object = this;
  const auto join_crowd = [this] {
    std::uintptr_t seen = word_.load(std::memory_order_relaxed);
    while (seen != kSet && !word_.compare_exchange_weak(seen, seen | kCrowd, std::memory_order_relaxed)) {
    }
    return seen != kSet;
  };
  while (!is_set()) {
    const WaitResult result = wait_in_queue(queued, join_crowd);
    // set() wakes the crowd last, so a stop that follows from it may get here first.
    if (result != WaitResult::kSignalled && !is_set()) return result;
  }
  return WaitResult::kSignalled;
}

}  // namespace bobbin::detail
