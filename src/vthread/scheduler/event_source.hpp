#pragma once

#include <atomic>

#include "reactor/poller.hpp"
#include "timer/timer_queue.hpp"

namespace bobbin::detail {

/// The timers and descriptors of the threads that have parked on one carrier. Only that carrier adds timers and sleeps
/// here, but any thread may poll, and so wake those threads. A spare has none, since it may exit at any time: its
/// threads wait through the helper thread. The atomics are relaxed, since a stale value only delays a poll.
///
/// Poll the descriptors before the timers. They are polled half as often, so their threads have waited longer, and a
/// timer often starts periodic work that computes.
class EventSource {
 public:
  /// For the carrier. `alarm` must be a parker's, since the Work that other timers return on expiry would be ignored.
  void arm(Timer& alarm, Deadline due) noexcept {
    const LockGuard guard(timers_.lock);
    timers_.insert(alarm, due);
    if (due < next_due()) next_due_.store(timers_.wheel.next_due(), std::memory_order_relaxed);
  }

  /// A lower bound on when the first timer is due. kNever if none was left by expire_timers() or armed since.
  [[nodiscard]] Deadline next_due() const noexcept { return next_due_.load(std::memory_order_relaxed); }

  /// Whether there may be any timer or descriptor to poll.
  [[nodiscard]] bool is_used() const noexcept { return next_due() != kNever || poller.is_used(); }

  /// Expires a limited batch: more threads than run between two polls, so that a backlog shrinks, but few enough to
  /// still be in the cache when they run.
  void expire_timers(Deadline time) noexcept {
    if (time < next_due()) return;
    constexpr int kMostAtOnce = 128;
    const LockGuard guard(timers_.lock);
    for (int count = 0; count < kMostAtOnce; ++count) {
      Timer* alarm = timers_.wheel.pop_due(time);
      if (alarm == nullptr) break;
      static_cast<void>(timers_.expire(*alarm));
    }
    next_due_.store(timers_.wheel.next_due(), std::memory_order_relaxed);
  }

  void poll_descriptors(ReadyEvents& ready) noexcept {
    if (!poller.is_used()) return;
    poller.poll(ready);
    ready.dispatch();
  }

  Poller poller;

  /// When its own carrier last polled.
  std::atomic<Deadline> polled_at{};

 private:
  std::atomic<Deadline> next_due_{kNever};  // written under the timers' lock
  TimerQueue timers_;
};

}  // namespace bobbin::detail
