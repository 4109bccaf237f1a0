#include <bobbin/park/detail/completion.hpp>

#include "base/fork_guard.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {

void Completion::set() noexcept {
  // Release is for is_set(); acquire pairs with the first waiter's publishing of its parker.
  const std::uintptr_t before = word_.exchange(kSet, std::memory_order_acq_rel);
  if (auto* first = reinterpret_cast<Parker*>(before & ~(kHasQueue | kSet))) first->signal();
  if ((before & kHasQueue) != 0) wake_all(this);
}

WaitResult Completion::wait(const Wait& wait) {
  std::uintptr_t seen = word_.load(std::memory_order_acquire);
  if (seen == kSet) return WaitResult::kSignalled;
  throw_if_forked_child();
  Parker& parker = current_parker();
  if (seen != 0 ||
      !word_.compare_exchange_strong(seen, reinterpret_cast<std::uintptr_t>(&parker), std::memory_order_acq_rel)) {
    return wait_behind_first(wait);
  }
  return parker.park(wait, [this] {
    std::uintptr_t word = word_.load(std::memory_order_relaxed);
    while (word != kSet && !word_.compare_exchange_weak(word, word & kHasQueue, std::memory_order_relaxed)) {
    }
    return word != kSet;
  });
}

WaitResult Completion::wait(const Wait& wait, FunctionRef<bool()> try_withdraw) {
  return wait_or_withdraw(wait, [this](const Wait& how) { return this->wait(how); }, try_withdraw);
}

WaitResult Completion::wait_behind_first(const Wait& wait) {
  Wait queued = wait;
  queued.object = this;
  const auto mark_queued = [this] {
    std::uintptr_t seen = word_.load(std::memory_order_relaxed);
    while (seen != kSet && !word_.compare_exchange_weak(seen, seen | kHasQueue, std::memory_order_relaxed)) {
    }
    return seen != kSet;
  };
  while (!is_set()) {
    const WaitResult result = wait_in_queue(queued, mark_queued);
    // set() wakes the queue last, so the first waiter may wake and stop this thread before that. Success still wins.
    if (result != WaitResult::kSignalled && !is_set()) return result;
  }
  return WaitResult::kSignalled;
}

}  // namespace bobbin::detail
