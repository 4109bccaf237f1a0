#include "park/parker.hpp"

#include "base/futex.hpp"
#include "timer/timer_queue.hpp"

namespace bobbin::detail {

WaitResult Parker::park(const Wait& wait) noexcept {
  StopState* stop = wait.on_stop == OnStop::kReturn ? current_context().stop : nullptr;
  if (stop != nullptr) {
    if (!listens_to(stop)) listen_to(*stop);
    if (stop->stop_requested()) return WaitResult::kStopped;
  }
  Deadline deadline = wait.deadline;
  alarm_.has_expired.store(false, std::memory_order_relaxed);
  if (deadline != kNever) {
    const bool is_real = wait.clock == WaitClock::kReal;
    if (deadline <= (is_real ? real_now() : now())) return WaitResult::kTimedOut;
    alarm_.parker = this;
    if (!is_real && arm_in_manual_time(alarm_, deadline)) deadline = kNever;
  }

  object_.store(wait.object, std::memory_order_relaxed);
  is_timed_.store(wait.deadline != kNever && !wait.is_recheck, std::memory_order_relaxed);
  ignores_stop_.store(stop == nullptr, std::memory_order_relaxed);
  reason_.store(wait.reason, std::memory_order_relaxed);
  const Deadline began = start_of_wait();
  const WaitResult result = suspend_until_done(wait, stop, deadline);
  reason_.store(WaitReason::kNone, std::memory_order_relaxed);
  alarm_.disarm();
  if (began != kNever) [[unlikely]] {
    report(wait, began, deadline, result);
  }
  return result;
}

// A timed-out thread counts as ready from its deadline, even if every carrier was too busy to check its timers. An I/O
// wake-up is attributed to the kernel, not to whichever thread happened to take the event from epoll.
void Parker::report(const Wait& wait, Deadline began, Deadline deadline, WaitResult result) const noexcept {
  EndedWait ended{.began = began, .needs_stack = wait.reason != WaitReason::kTask};
  if (result == WaitResult::kTimedOut) {
    ended.ready_at = deadline;
    ended.ended_by = "its timer";
  } else if (const Deadline woken = ready_at.load(std::memory_order_relaxed); woken != kNever && woken >= began) {
    const bool is_io = wait.reason == WaitReason::kReadable || wait.reason == WaitReason::kWritable ||
                       wait.reason == WaitReason::kDescriptors || wait.reason == WaitReason::kChild;
    ended.ready_at = woken;
    if (is_io && result == WaitResult::kSignalled) {
      ended.ended_by = "the kernel";
    } else {
      ended.waker_id = waker_id.load(std::memory_order_relaxed);
    }
  }
  report_wait(ended, WaitStatus{.reason = wait.reason, .object = wait.object});
}

void Parker::note_wake(std::uint64_t waker) noexcept {
  ready_at.store(real_now(), std::memory_order_relaxed);
  waker_id.store(waker, std::memory_order_relaxed);
}

void Parker::on_stop(StopCause /*cause*/, PendingTokens& /*tokens*/) noexcept {
  if (is_wanted(EventKind::kThreadWait) && !ignores_stop()) note_wake(note_waker());
  wake(kInterrupted);
}

[[gnu::always_inline]] inline WaitResult Parker::suspend_until_done(const Wait& wait, const StopState* stop,
                                                                    Deadline deadline) noexcept {
  for (;;) {
    const bool time_left = suspend(wait, deadline);
    // Acquire pairs with wake(), and carries the signaller's writes, the stop flag and `has_expired`.
    const std::uint32_t wakeups = state_.exchange(0, std::memory_order_acquire);
    if ((wakeups & kSignalled) != 0) return WaitResult::kSignalled;
    if (stop != nullptr && stop->stop_requested()) return WaitResult::kStopped;
    if (!time_left || alarm_.has_expired.load(std::memory_order_relaxed)) return WaitResult::kTimedOut;
    if (wait.ends_on_interrupt && (wakeups & kInterrupted) != 0) return WaitResult::kStopped;
  }
}

bool Parker::try_hold() noexcept {
  std::uint32_t parked = kParked;
  return state_.compare_exchange_strong(parked, kParked | kHeld, std::memory_order_acquire, std::memory_order_relaxed);
}

void Parker::release_hold() noexcept {
  // Release hands what the holder did to whoever resumes the thread.
  if ((state_.fetch_and(~kHeld, std::memory_order_acq_rel) & kWakeups) != 0) resume();
}

bool Parker::block(Deadline deadline) noexcept { return !try_mark(kBlocked) || futex_wait(state_, kBlocked, deadline); }

void Parker::wake(std::uint32_t wakeups) noexcept {
  // A parked thread cannot go on before resume(), so only that path may touch the parker again.
  const std::uint32_t before = state_.fetch_or(wakeups, std::memory_order_acq_rel);
  if (before == kParked) {
    resume();
  } else if (before == kBlocked) {
    futex_wake(state_, 1);
  }
}

Work* Parker::Alarm::expire() noexcept {
  has_expired.store(true, std::memory_order_relaxed);
  parker->wake(kInterrupted);
  return nullptr;
}

}  // namespace bobbin::detail
