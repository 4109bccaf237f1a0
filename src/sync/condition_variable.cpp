// A waiter must be listed before it releases the user's lock, and that release may itself park. So it is listed by a
// record of its own, not by its parker. The list borrows the lock of this address's wait queue, which outlives the
// object: a waiter that times out can find out there that it was notified, and that the object may be gone.

#include <memory>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/park/detail/completion.hpp>
#include <bobbin/sync/condition_variable.hpp>
#include <bobbin/task/stop.hpp>

#include "base/fork_guard.hpp"
#include "park/wait_queue.hpp"

namespace bobbin {

using detail::WaitQueue;
using detail::WaitReason;
using detail::WaitResult;

// Unlike other waiters, it is on the heap. User code runs while it is listed, in unlock() and in deferred stages, and
// if that sleeps, a compact thread's stack becomes unreadable to notifiers.
struct ConditionVariable::Waiter : detail::ListNode<Waiter>, detail::BlockAllocated {
  bool listed = true;  // guarded as the list is; a notifier that clears it goes on to set `notified`
  detail::Completion notified;
};

bool ConditionVariable::wait_unlocked(detail::FunctionRef<void()> unlock, detail::FunctionRef<void()> relock,
                                      Deadline deadline) {
  detail::throw_if_forked_child();
  const auto owned = std::make_unique<Waiter>();
  Waiter& waiter = *owned;
  {
    const WaitQueue guard(this);
    waiters_.push_back(waiter);
    // Relaxed: the user's lock orders this before any notification that it must not miss.
    has_waiters_.store(true, std::memory_order_relaxed);
  }
  const auto try_withdraw = [&] {
    const WaitQueue guard(this);
    if (!waiter.listed) return false;
    unlink(waiter);
    return true;
  };
  // Noexcept: a caller whose lock is in an unknown state could not safely continue.
  const auto wait_and_relock = [&]() noexcept {
    unlock();
    detail::yield_if_slice_is_over();  // not before: the lock may be one that blocks the carrier
    const WaitResult result =
        waiter.notified.wait({.reason = WaitReason::kCondition, .object = this, .deadline = deadline}, try_withdraw);
    const StopShield shield;
    relock();
    return result;
  };
  return in_time(wait_and_relock());
}

void ConditionVariable::unlink(Waiter& waiter) noexcept {
  waiters_.remove(waiter);
  waiter.listed = false;
  // Release pairs with notify(): whoever finds nobody to notify may go on to destroy the object.
  has_waiters_.store(!waiters_.empty(), std::memory_order_release);
}

void ConditionVariable::notify(std::size_t most) noexcept {
  if (!has_waiters_.load(std::memory_order_acquire)) return;
  detail::IntrusiveList<Waiter> claimed;
  {
    const WaitQueue guard(this);
    for (; most > 0 && !waiters_.empty(); --most) {
      Waiter& waiter = *waiters_.front();
      unlink(waiter);
      claimed.push_back(waiter);
    }
  }
  while (Waiter* waiter = claimed.pop_front()) waiter->notified.set();
}

void ConditionVariable::notify_one() noexcept { notify(1); }

void ConditionVariable::notify_all() noexcept { notify(SIZE_MAX); }

}  // namespace bobbin
