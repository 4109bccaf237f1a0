#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/sync/any_deadline.hpp>
#include <bobbin/sync/reentrant_lock.hpp>

namespace bobbin {

/// Like std::condition_variable_any: a Lock is anything with lock() and unlock(), and the caller of a wait holds it.
/// A ReentrantLock is released however many times it is held. Waiters are notified in order of arrival, never
/// spuriously. Thread-safe. It may be destroyed once every waiter has been notified.
///
/// Every wait holds the lock again when it ends, however it ends. One that has to wait in a task that is asked to stop
/// throws Cancelled. One that throws or times out has used up no notification.
class ConditionVariable : detail::Immovable {
 public:
  constexpr ConditionVariable() noexcept = default;

  /// Waits until `ready()`, which is called with the lock held.
  template <class Lock, class Ready>
  void wait(Lock& lock, Ready ready) {
    while (!ready()) wait(lock);
  }

  /// The same with a limit. Returns the last answer of `ready()`.
  template <class Lock, class Ready>
  bool wait_until(Lock& lock, AnyDeadline deadline, Ready ready) {
    while (!ready()) {
      if (wait_until(lock, deadline) == std::cv_status::timeout) return ready();
    }
    return true;
  }

  template <class Lock, class Ready>
  bool wait_for(Lock& lock, Duration limit, Ready ready) {
    return wait_until(lock, deadline_after(limit), std::move(ready));
  }

  /// Waits for one notification.
  template <class Lock>
  void wait(Lock& lock) {
    wait_until(lock, kNever);
  }

  template <class Lock>
  std::cv_status wait_until(Lock& lock, AnyDeadline deadline) {
    std::uint64_t reentries = 0;
    const auto unlock = [&] {
      swap_reentries(lock, reentries);
      lock.unlock();
    };
    const auto relock = [&] {
      lock.lock();
      swap_reentries(lock, reentries);
    };
    return wait_unlocked(unlock, relock, deadline) ? std::cv_status::no_timeout : std::cv_status::timeout;
  }

  template <class Lock>
  std::cv_status wait_for(Lock& lock, Duration limit) {
    return wait_until(lock, deadline_after(limit));
  }

  /// Neither waits, and neither needs the lock.
  void notify_one() noexcept;
  void notify_all() noexcept;

 private:
  struct Waiter;

  template <class Lock>
  static void swap_reentries(Lock& lock, std::uint64_t& reentries) noexcept {
    if constexpr (std::is_same_v<Lock, ReentrantLock>) {
      std::swap(lock.reentries_, reentries);
    } else if constexpr (std::is_same_v<Lock, std::unique_lock<ReentrantLock>>) {
      swap_reentries(*lock.mutex(), reentries);
    }
  }

  bool wait_unlocked(detail::FunctionRef<void()> unlock, detail::FunctionRef<void()> relock, Deadline deadline);
  void notify(std::size_t most) noexcept;
  void unlink(Waiter& waiter) noexcept;

  detail::IntrusiveList<Waiter> waiters_;  // guarded by the lock of this address's wait queue
  std::atomic<bool> has_waiters_{false};
};

}  // namespace bobbin
