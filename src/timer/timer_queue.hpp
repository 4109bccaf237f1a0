#pragma once

#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"
#include "timer/timing_wheel.hpp"

namespace bobbin::detail {

/// A wheel that any thread may use. It is never destroyed, so a timer can always follow its pointer to it.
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

/// Starts the timer thread unless it runs.
void start_timer_thread();

/// Gives `timer` to the timer thread, which must have been started. `due` is in real time.
void arm_in_real_time(Timer& timer, Deadline due) noexcept;

/// Gives `timer` to the ManualClock. Returns false if none lives.
[[nodiscard]] bool arm_in_manual_time(Timer& timer, Deadline due) noexcept;

}  // namespace bobbin::detail
