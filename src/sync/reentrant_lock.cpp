#include <bobbin/sync/reentrant_lock.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/failure.hpp"
#include "park/parker.hpp"

namespace bobbin {

bool ReentrantLock::try_reenter() noexcept {
  if (owner() != detail::current_context().id) return false;
  ++reentries_;
  return true;
}

void ReentrantLock::lock() {
  detail::yield_if_slice_is_over();
  if (!try_reenter()) mutex_.lock();
}

void ReentrantLock::lock_interruptibly() {
  this_thread::throw_if_stop_requested();
  static_cast<void>(try_lock_until(kNever));
}

bool ReentrantLock::try_lock() noexcept { return try_reenter() || mutex_.try_lock(); }

bool ReentrantLock::try_lock_until(AnyDeadline deadline) {
  detail::yield_if_slice_is_over();
  return try_reenter() || mutex_.try_lock_until(deadline);
}

void ReentrantLock::unlock() noexcept {
  if (hold_count() == 0) detail::panic("a thread unlocked a ReentrantLock that it does not hold");
  if (reentries_ > 0) {
    --reentries_;
  } else {
    mutex_.unlock();
  }
}

std::uint64_t ReentrantLock::hold_count() const noexcept {
  return owner() == detail::current_context().id ? reentries_ + 1 : 0;
}

}  // namespace bobbin
