// The timers that no carrier keeps: those that must fire even while their owner computes or is pinned.
// Threads arm them in separate queues, so that they share no lock, and the helper thread serves all the queues.

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "base/clock.hpp"
#include "base/helper_thread.hpp"
#include "base/platform_locals.hpp"
#include "timer/timer_queue.hpp"
#include "timer/upcalls.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kQueues = 16;
using Queues = std::array<TimerQueue, kQueues>;

constinit Lock start_lock;
constinit std::atomic<Queues*> queues{nullptr};  // set once the helper serves them

// When the helper will next scan the queues; kNever during a scan. It stores kNever before it takes the queues' locks,
// and an armer reads this after it has released one. So either the helper finds the new timer, or the armer reads
// kNever or the time planned without it, and wakes the helper.
constinit std::atomic<Deadline> next_scan{kNever};
constinit std::atomic<bool> has_earlier_timer{false};

// Returns when the queue is next due. The lock is taken per timer, so that a burst holds up no armer.
Deadline expire_due(TimerQueue& queue, Deadline time) noexcept {
  for (;;) {
    Work* follow_up = nullptr;
    {
      const LockGuard guard(queue.lock);
      Timer* timer = queue.wheel.pop_due(time);
      if (timer == nullptr) return queue.wheel.next_due();
      follow_up = queue.expire(*timer);
    }
    if (follow_up != nullptr) run_follow_up(*follow_up);
  }
}

Deadline serve_timers() noexcept {
  const Deadline time = real_now();
  Deadline next = next_scan.load();
  if (!has_earlier_timer.exchange(false) && time < next) return next;  // the helper woke for something else
  next_scan.store(next = kNever);
  for (TimerQueue& queue : *queues.load(std::memory_order_acquire)) next = std::min(next, expire_due(queue, time));
  next_scan.store(next);
  return next;
}

}  // namespace

void start_shared_timers() {
  if (queues.load(std::memory_order_acquire) != nullptr) return;
  const LockGuard guard(start_lock);
  if (queues.load(std::memory_order_relaxed) != nullptr) return;
  auto made = std::make_unique<Queues>();
  add_helper_callback(serve_timers);  // it leaves the queues alone until a timer has been armed
  queues.store(made.release(), std::memory_order_release);
}

void arm_in_real_time(Timer& timer, Deadline due) noexcept {
  TimerQueue& queue = (*queues.load(std::memory_order_acquire))[platform_locals().number % kQueues];
  {
    const LockGuard guard(queue.lock);
    queue.insert(timer, due);
  }
  if (due >= next_scan.load()) return;
  has_earlier_timer.store(true);
  wake_helper();
}

}  // namespace bobbin::detail
