#include "base/fork_guard.hpp"
#include "timer/timer_queue.hpp"

namespace bobbin::detail {

void Timer::arm(Deadline deadline) {
  throw_if_forked_child();
  if (deadline == kNever || arm_in_manual_time(*this, deadline)) return;
  start_shared_timers();
  arm_in_real_time(*this, deadline);
}

void Timer::leave_queue() noexcept {
  // It loops when a ManualClock that ends moves the timer to another queue.
  while (TimerQueue* queue = queue_.load(std::memory_order_acquire)) {
    const LockGuard guard(queue->lock);
    if (queue_.load(std::memory_order_relaxed) != queue) continue;
    queue->wheel.remove(*this);
    queue_.store(nullptr, std::memory_order_relaxed);
  }
}

}  // namespace bobbin::detail
