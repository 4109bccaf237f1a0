#pragma once

#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"
#include "timer/timing_wheel.hpp"

namespace bobbin::detail {

/// A wheel that any thread may use. It outlives every timer that has been in it, so Timer::queue_ never dangles.
class alignas(kCacheLine) TimerQueue {
 public:
  Lock lock;
  TimingWheel wheel BOBBIN_GUARDED_BY(lock);

  /// Also for a timer just taken from another queue, whose lock the caller still holds.
  void insert(Timer& timer, Deadline due) noexcept BOBBIN_REQUIRES(lock) {
    wheel.insert(timer, due);
    timer.queue_.store(this, std::memory_order_relaxed);  // whoever follows it takes the lock
  }

  /// Expires a timer just taken from the wheel, and returns its follow-up.
  [[nodiscard]] Work* expire(Timer& timer) noexcept BOBBIN_REQUIRES(lock) {
    Work* follow_up = timer.expire();
    timer.queue_.store(nullptr, std::memory_order_release);  // from here on, disarm() returns without the lock
    return follow_up;
  }
};

/// Has the helper thread serve timers, unless it does. Throws if it cannot be started.
void start_shared_timers();

/// Gives `timer` to the helper thread, after start_shared_timers(). `due` is in real time.
void arm_in_real_time(Timer& timer, Deadline due) noexcept;

/// Gives `timer` to the ManualClock. Returns false if none lives.
[[nodiscard]] bool arm_in_manual_time(Timer& timer, Deadline due) noexcept;

}  // namespace bobbin::detail
