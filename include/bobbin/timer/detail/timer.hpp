#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/task/detail/work.hpp>

namespace bobbin::detail {

class Timer;
class TimerQueue;

/// An armed timer's position in its queue, whose lock guards it.
class TimerEntry : public ListNode<Timer> {
  friend class Timer;
  friend class TimerQueue;
  friend class TimingWheel;
  static constexpr std::uint16_t kNoSlot = UINT16_MAX;

  Deadline due_;
  std::atomic<TimerQueue*> queue_{nullptr};
  std::uint16_t slot_ = kNoSlot;
};

/// Something that happens at a deadline. It is embedded in its owner, so arming allocates nothing.
class Timer : public TimerEntry {
 public:
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  /// Has the helper thread, or the ManualClock if one lives, call expire() at `deadline`. The timer must be disarmed.
  /// Throws if the helper thread cannot be started.
  void arm(Deadline deadline);

  /// After this, expire() is not running and will not run. Needed before an armed timer is destroyed or armed again,
  /// even one that has expired. Not to be called from expire().
  void disarm() noexcept {
    // Acquire pairs with the queue's last touch of the timer.
    if (queue_.load(std::memory_order_acquire) != nullptr) leave_queue();
  }

  [[nodiscard]] Deadline due() const noexcept { return due_; }

  /// Runs under the queue's lock, so it only flips state and wakes threads. What may block or run user code goes into
  /// the returned Work, if any, which then runs on a thread of the timeout pool, or on the thread that advances a
  /// ManualClock.
  [[nodiscard]] virtual Work* expire() noexcept = 0;

 protected:
  constexpr Timer() noexcept = default;
  ~Timer() = default;

 private:
  void leave_queue() noexcept;
};

}  // namespace bobbin::detail
