// The timers that no carrier keeps: those that must fire even while their owner computes or is pinned.
// Threads arm them in separate queues, so that they share no lock, and one thread serves all the queues.

#include <algorithm>
#include <array>
#include <atomic>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "timer/timer_queue.hpp"
#include "timer/upcalls.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kQueues = 16;
using Queues = std::array<TimerQueue, kQueues>;

constinit Lock start_lock;
constinit std::atomic<Queues*> queues{nullptr};  // set once the thread runs

// When the thread will next look at the queues; kNever while it is looking. The thread stores kNever before it takes
// the queues' locks, and an armer reads this after it has released one. So either the thread finds the new timer, or
// the armer reads kNever or the time planned without it, and rings.
constinit std::atomic<Deadline> next_look{kNever};
constinit std::atomic<std::uint32_t> doorbell{0};

[[gnu::noinline]] TimerQueue& own_queue() noexcept {
  static constinit std::atomic<std::size_t> threads_seen{0};
  static constinit thread_local TimerQueue* queue = nullptr;
  if (queue == nullptr) {
    queue = &(*queues.load(std::memory_order_acquire))[threads_seen.fetch_add(1, std::memory_order_relaxed) % kQueues];
  }
  return *queue;
}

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
    if (follow_up != nullptr) run_off_timer_thread(*follow_up);
  }
}

[[noreturn]] void serve_timers(Queues& served) noexcept {
  for (;;) {
    const std::uint32_t rings = doorbell.load();
    next_look.store(kNever);
    const Deadline time = real_now();
    Deadline next = kNever;
    for (TimerQueue& queue : served) next = std::min(next, expire_due(queue, time));
    next_look.store(next);
    futex_wait(doorbell, rings, next);
  }
}

}  // namespace

void start_timer_thread() {
  if (queues.load(std::memory_order_acquire) != nullptr) return;
  const LockGuard guard(start_lock);
  if (queues.load(std::memory_order_relaxed) != nullptr) return;
  auto made = std::make_unique<Queues>();
  start_helper_thread("bobbin-timer", [served = made.get()] { serve_timers(*served); });
  queues.store(made.release(), std::memory_order_release);
}

void arm_in_real_time(Timer& timer, Deadline due) noexcept {
  TimerQueue& queue = own_queue();
  {
    const LockGuard guard(queue.lock);
    queue.insert(timer, due);
  }
  if (due >= next_look.load()) return;
  doorbell.fetch_add(1);
  futex_wake(doorbell);
}

}  // namespace bobbin::detail
