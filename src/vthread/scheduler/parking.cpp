// A virtual thread's side of the parker: leaving its carrier, coming back, and blocking it while pinned.

#include "base/fork_guard.hpp"
#include "task/pin.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/scheduler/watchdog_waker.hpp"

namespace bobbin::detail {
namespace {

constinit thread_local Deadline call_began = kNever;  // of the thread's announced call, if waits are traced

// A forked child has copies of the carrier's other threads, which must not run a second time.
bool must_keep_carrier(const ThreadContext& context) noexcept { return context.pins > 0 || is_forked_child(); }

// Returns false on a spare if the helper thread cannot be started. The wait then has to block the spare.
bool try_arm(Carrier& carrier, Timer& alarm, Deadline deadline) noexcept try {
  if (EventSource* events = carrier.events()) {
    events->arm(alarm, deadline);
  } else {
    const Pin pinned("bobbin");  // the program's operator new must not park inside this park
    start_shared_timers();
    arm_in_real_time(alarm, deadline);
  }
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

void ThreadControl::yield() noexcept {
  if (must_keep_carrier(context)) {
    system_call(SYS_sched_yield);
    return;
  }
  const Deadline began = start_of_wait();
  own_carrier().yield(*this);
  if (began != kNever) [[unlikely]] {
    report_wait({.began = began, .ready_at = began}, "a carrier");
  }
}

void ThreadControl::run_next(ThreadControl& other) noexcept {
  if (&other.scheduler != &scheduler) return;
  RunQueue* others_queue = other.queue.load(std::memory_order_relaxed);
  if (others_queue != nullptr && others_queue->try_remove(other)) own_carrier().hand_off_to(other);
}

bool ThreadControl::suspend(const Wait& /*wait*/, Deadline deadline) noexcept {
  if (has_pending_wakeup()) return true;
  if (must_keep_carrier(context) || (deadline != kNever && !try_arm(own_carrier(), alarm(), deadline))) [[unlikely]] {
    begin_pinned_wait();
    const bool has_time_left = block(deadline);
    end_pinned_wait();
    return has_time_left;
  }
  if (!is_in_sweep_queue && !uses_pthread_contexts) shard->add_to_sweep_queue(*this);
  has_yielded = false;
  own_carrier().park(*this);
  if (deadline != kNever) alarm().disarm();
  return true;  // the alarm itself records whether it has expired
}

void ThreadControl::resume() noexcept {
  if (!is_forked_child()) scheduler.schedule(*this);
}

Parker::CallStart ThreadControl::begin_call(Blocking blocking, OnStop on_stop) noexcept {
  if (blocking_call_ || is_forked_child()) return CallStart::kNotNeeded;
  if (blocking == Blocking::kLong && context.pins > 0) blocking = Blocking::kSurely;  // it could not park for a slot
  if (blocking == Blocking::kLong && !scheduler.call_slots().acquire(on_stop)) return CallStart::kStopped;
  call_began = start_of_wait();
  own_carrier().heartbeat().advance_call_sequence();
  if (blocking != Blocking::kPossibly) own_carrier().mark_stuck();
  wake_watchdog(WatchdogSleep::kLongTick);
  blocking_call_ = blocking;
  ++context.pins;
  return CallStart::kBegun;
}

void ThreadControl::end_call() noexcept {
  --context.pins;
  const std::optional<Blocking> blocking = std::exchange(blocking_call_, std::nullopt);
  if (is_forked_child()) return;
  own_carrier().heartbeat().advance_call_sequence();
  own_carrier().end_blocking();
  if (blocking == Blocking::kLong) scheduler.call_slots().release();
  if (call_began != kNever) report_wait({.began = call_began}, "a blocking call to return");
}

void ThreadControl::begin_pinned_wait() noexcept {
  if (is_forked_child() || blocking_call_) return;
  own_carrier().mark_stuck();
  wake_watchdog(WatchdogSleep::kLongTick);
}

void ThreadControl::end_pinned_wait() noexcept {
  if (!is_forked_child() && !blocking_call_) own_carrier().end_blocking();
}

}  // namespace bobbin::detail
