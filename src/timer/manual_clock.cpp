#include <algorithm>

#include <bobbin/base/errors.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "base/clock.hpp"
#include "timer/timer_queue.hpp"
#include "timer/upcalls.hpp"

namespace bobbin {
namespace {

using detail::LockGuard;

// Time is overridden, moved and restored under this queue's lock.
constinit detail::TimerQueue manual_timers{.lock{},
                                           .wheel = detail::TimingWheel(detail::TimingWheel::Resolution::kExact)};
constinit std::atomic<std::uint32_t> arm_count{0};

// The time once all calls of advance() so far have finished, so that overlapping calls add up.
constinit Deadline target_time BOBBIN_GUARDED_BY(manual_timers.lock);

std::size_t count_manual_timers() noexcept {
  const LockGuard guard(manual_timers.lock);
  return manual_timers.wheel.size();
}

Deadline advance_target_time(Duration length) noexcept {
  const LockGuard guard(manual_timers.lock);
  target_time = std::min(deadline_after(length, target_time), kNever - Deadline::duration(1));
  return target_time;
}

}  // namespace

bool detail::arm_in_manual_time(Timer& timer, Deadline due) noexcept {
  if (!is_now_overridden()) return false;
  {
    const LockGuard guard(manual_timers.lock);
    if (!is_now_overridden()) return false;
    if (due <= now()) {  // fire it now, since there may be no further advance()
      arm_in_real_time(timer, Deadline());
      return true;
    }
    manual_timers.insert(timer, due);
  }
  arm_count.fetch_add(1);
  notify_timer_armed(arm_count);
  return true;
}

ManualClock::ManualClock() {
  detail::start_shared_timers();  // the destructor needs it, and cannot fail
  const LockGuard guard(manual_timers.lock);
  if (detail::is_now_overridden()) throw Error("only one ManualClock can live at a time");
  manual_timers.wheel = detail::TimingWheel(detail::TimingWheel::Resolution::kExact);
  target_time = detail::real_now();
  detail::override_now(target_time);
}

ManualClock::~ManualClock() {
  const LockGuard guard(manual_timers.lock);
  const Deadline manual_time = now();
  const Deadline real_time = detail::real_now();
  detail::override_now(std::nullopt);
  while (detail::Timer* timer = manual_timers.wheel.pop_due(kNever)) {
    detail::arm_in_real_time(*timer, deadline_after(timer->due() - manual_time, real_time));
  }
}

std::size_t ManualClock::armed_timers() const noexcept { return count_manual_timers(); }

void ManualClock::wait_for_timers(std::size_t armed) {
  for (std::uint32_t seen = arm_count.load(); count_manual_timers() < armed; seen = arm_count.load()) {
    detail::await_armed_timers(arm_count, seen);
  }
}

void ManualClock::settle() { detail::settle_process(); }

void ManualClock::advance(Duration length) {
  const Deadline target = advance_target_time(length);
  for (;;) {
    detail::Work* follow_up = nullptr;
    {
      const LockGuard guard(manual_timers.lock);
      detail::Timer* timer = manual_timers.wheel.pop_due(target);
      detail::override_now(std::max(now(), timer != nullptr ? timer->due() : target));
      if (timer == nullptr) return;
      follow_up = manual_timers.expire(*timer);
    }
    if (follow_up != nullptr) follow_up->run();
  }
}

}  // namespace bobbin
