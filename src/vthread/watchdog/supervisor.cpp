#include "vthread/watchdog/supervisor.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>

namespace bobbin::detail {
namespace {

using State = StallDetector::State;

constexpr std::chrono::milliseconds kLongestRunOfHandOffs{5};
constexpr std::chrono::milliseconds kPauseAfterFailure{5};
constexpr std::chrono::microseconds kRecheckDelay{500};

void poll_events(EventSource& events, Deadline time, ReadyEvents& ready, TickReport& report) {
  events.poll_descriptors(ready);
  events.expire_timers(time);
  report.next_due = std::min(report.next_due, events.next_due());
  if (events.poller.is_used()) report.pollers.push_back({.fd = events.poller.number(), .events = POLLIN, .revents = 0});
}

// On a busy machine, a carrier often seems held only because it is waiting for a CPU. A period of short ticks for each
// such hold would never end, and would take a tenth of the CPU time. So such a hold gets just one early re-check.
void plan_next_tick(Carrier& carrier, const StallDetector::Finding& finding, Deadline time, TickReport& report) {
  const bool is_suspect = finding.state == State::kHeld && !carrier.heartbeat().is_stalled;
  if (is_suspect && finding.may_lack_cpu) report.next_due = std::min(report.next_due, time + kRecheckDelay);
  report.needs_ticks |= finding.state == State::kSwitching || finding.state == State::kHeld;
  report.needs_short_ticks |= finding.has_made_calls || (is_suspect && !finding.may_lack_cpu);
  report.has_just_blocked |= finding.has_just_blocked;
}

std::size_t count_spares(SchedulerCore& scheduler) noexcept {
  const std::span<Carrier* const> spares = scheduler.carriers().subspan(scheduler.parallelism());
  return static_cast<std::size_t>(std::ranges::count(spares, true, &Carrier::is_running));
}

}  // namespace

void Supervisor::tick(SchedulerCore& scheduler, const Tick& tick, ReadyEvents& ready, TickReport& report) {
  const std::span<Carrier* const> carriers = scheduler.carriers();
  detectors_.resize(carriers.size());
  const bool skips_hand_offs = tick.time >= next_hand_off_skip_;
  if (skips_hand_offs) next_hand_off_skip_ = tick.time + kLongestRunOfHandOffs;
  bool has_switched = false;
  Needs needs;
  IndexSet& awake = scheduler.awake_set();
  awake.for_each(carriers.size(), [&](std::size_t index) {
    Carrier& carrier = *carriers[index];
    const bool is_erased = StallDetector::is_asleep(carrier);
    if (is_erased) awake.erase(index);
    StallDetector::Finding finding = detectors_[index].examine(carrier, tick);
    if (is_erased && finding.state != State::kAsleep) awake.insert(index);
    const bool is_held = finding.state == State::kHeld || finding.state == State::kLongHeld;
    if (is_held && carrier.events() != nullptr) poll_events(*carrier.events(), tick.time, ready, report);
    if (finding.state == State::kSwitching && skips_hand_offs)
      carrier.heartbeat().raise(Heartbeat::kPoll | Heartbeat::kSkipHandOff);
    if (finding.stall) report.stalls.push_back(std::move(*finding.stall));
    has_switched |= finding.has_switched;
    needs.threads_wait |= !carrier.queue().empty();
    if (!carrier.is_spare() && !carrier.is_running()) needs.without_thread = &carrier;
    plan_next_tick(carrier, finding, tick.time, report);
  });
  report.has_switched |= has_switched;
  progress_ += has_switched ? 1 : 0;
  report.next_due = std::min(report.next_due, scheduler.call_slots().grow_if_stalled(tick.time));
  provide_carriers(scheduler, needs, tick.time, report);
  scheduler.forget_ended_spares();
  report.has_switched |= scheduler.carriers().size() < carriers.size();  // one may have ended since it was examined
  detectors_.resize(std::min(detectors_.size(), scheduler.carriers().size()));
}

void Supervisor::provide_carriers(SchedulerCore& scheduler, Needs needs, Deadline time, TickReport& report) {
  // Clear the request for a spare. The two wake-ups below set it again if one is still needed.
  IdleSet& idle_set = scheduler.idle_set();
  if (idle_set.wants_spare()) idle_set.clear_request_for_spare();
  if (!scheduler.injection_queue().empty()) idle_set.wake_one(IdleSet::Caller::kWatchdog);
  if (needs.threads_wait) idle_set.wake_searcher(IdleSet::Caller::kWatchdog);

  if (needs.without_thread == nullptr && !idle_set.wants_spare()) {
    if (!needs.threads_wait && scheduler.injection_queue().empty()) limit_.relax(count_spares(scheduler));
    return;
  }
  if (time < next_attempt_) {
    report.next_due = std::min(report.next_due, next_attempt_);
    return;
  }
  try {
    if (needs.without_thread != nullptr) {
      needs.without_thread->start();
      report.next_due = time;
    } else {
      start_spare_within_limit(scheduler, time, report);
    }
  } catch (const std::exception& error) {
    report.next_due = std::min(report.next_due, next_attempt_ = time + kPauseAfterFailure);
    if (std::exchange(lacks_carrier_, true)) return;
    report.failures.push_back(
        {.kind = EventKind::kSpareCarrierFailed, .source = scheduler.name(), .reason = error.what(), .time = time});
  }
}

// Calls in offload() have their own limit. Unless the user has set max_spares, their spares do not count here, so that
// they cannot use up the spares that other threads need.
void Supervisor::start_spare_within_limit(SchedulerCore& scheduler, Deadline time, TickReport& report) {
  const std::size_t spares = count_spares(scheduler);
  if (limit_.is_hard() && spares >= limit_.value()) {
    if (spares == 0) return;
    throw Error(fmt::format("all {} are in use; raise SchedulerOptions::max_spares", spares));
  }
  const auto is_at_limit = [&] { return spares >= limit_.value() + scheduler.call_slots().in_use(); };
  if (is_at_limit()) report.next_due = std::min(report.next_due, limit_.raise_if_stalled(progress_, time));
  if (is_at_limit()) return;
  scheduler.idle_set().clear_request_for_spare();
  scheduler.start_spare();
  lacks_carrier_ = false;
  report.has_just_blocked = report.needs_ticks = true;
}

bool Supervisor::is_unchanged(SchedulerCore& scheduler) const noexcept {
  const std::span<Carrier* const> carriers = scheduler.carriers();
  if (carriers.size() != detectors_.size()) return false;
  const auto has_changed = [&](std::size_t index) { return !detectors_[index].is_unchanged(*carriers[index]); };
  return !scheduler.awake_set().any_of(0, carriers.size(), has_changed);
}

}  // namespace bobbin::detail
