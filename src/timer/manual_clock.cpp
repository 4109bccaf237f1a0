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
constinit std::atomic<std::uint32_t> armings{0};

// Where the calls of advance() so far lead, so that calls that overlap add up.
constinit Deadline destination BOBBIN_GUARDED_BY(manual_timers.lock);

std::size_t count_manual_timers() noexcept {
  const LockGuard guard(manual_timers.lock);
  return manual_timers.wheel.size();
}

Deadline move_destination(Duration length) noexcept {
  const LockGuard guard(manual_timers.lock);
  destination = std::min(deadline_after(length, destination), kNever - Deadline::duration(1));
  return destination;
}

}  // namespace

bool detail::arm_in_manual_time(Timer& timer, Deadline due) noexcept {
  if (!is_now_overridden()) return false;
  {
    const LockGuard guard(manual_timers.lock);
    if (!is_now_overridden()) return false;
    if (due <= now()) {  // no advance() may ever come for it
      arm_in_real_time(timer, Deadline());
      return true;
    }
    manual_timers.insert(timer, due);
  }
  armings.fetch_add(1);
  announce_armed_timer(armings);
  return true;
}

ManualClock::ManualClock() {
  detail::start_shared_timers();  // the destructor needs it, and cannot fail
  const LockGuard guard(manual_timers.lock);
  if (detail::is_now_overridden()) throw Error("only one ManualClock can live at a time");
  manual_timers.wheel = detail::TimingWheel(detail::TimingWheel::Resolution::kExact);
  destination = detail::real_now();
  detail::override_now(destination);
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
  for (std::uint32_t seen = armings.load(); count_manual_timers() < armed; seen = armings.load()) {
    detail::await_armed_timers(armings, seen);
  }
}

void ManualClock::settle() { detail::settle_process(); }

void ManualClock::advance(Duration length) {
  const Deadline target = move_destination(length);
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
