#include "vthread/watchdog/stall_detector.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/platform_thread.hpp"
#include "task/thread_name.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

// These are times and not numbers of ticks, because ticks come close together while events wake the watchdog.
constexpr std::chrono::microseconds kShortestBlock = 50us;
constexpr std::chrono::microseconds kShortestHold = 200us;
constexpr std::chrono::microseconds kSlice = 2ms;
constexpr std::chrono::microseconds kCpuTimeToBeStuck = 2500us;
constexpr std::chrono::milliseconds kStateQueryInterval = 2ms;

std::string reason_for_stall(const ThreadControl& thread, bool is_blocked) {
  if (const PinReason pin = thread.pin_reason.load(std::memory_order_relaxed); pin != PinReason::kNone) {
    return fmt::format("pinned by {}", name_of(pin));
  }
  if (const WaitReason reason = thread.wait_reason(); reason != WaitReason::kNone) {
    return fmt::format("pinned while waiting for {}", name_of(reason));
  }
  return is_blocked ? "blocked in a call that does not park" : "running without waiting";
}

}  // namespace

bool still_lasts(const Stall& stall) {
  bool lasts = false;
  SchedulerCore::for_each([&](SchedulerCore& scheduler) {
    for (Carrier* carrier : scheduler.carriers()) {
      lasts |= carrier->running_kernel_id() == stall.kernel_id && carrier->heartbeat().switches() == stall.switches &&
               carrier->heartbeat().running() != nullptr;
    }
  });
  return lasts;
}

bool StallDetector::is_asleep(Carrier& carrier) noexcept {
  return carrier.is_running() ? carrier.heartbeat().is_asleep() : carrier.is_spare();
}

void StallDetector::restart(Carrier& carrier, Deadline time) noexcept {
  if (held_ != 0ns) {
    carrier.heartbeat().held_since.store(kNever, std::memory_order_relaxed);
    carrier.heartbeat().is_stalled.store(false, std::memory_order_relaxed);
  }
  since_ = time;
  held_ = {};
  is_reported_ = false;
  has_had_cpu_ = false;
  first_sample_.reset();
}

StallDetector::Finding StallDetector::examine(Carrier& carrier, const Tick& tick) {
  Heartbeat& heartbeat = carrier.heartbeat();
  const bool sleeps = is_asleep(carrier);  // read first, so that the counts include all it did before sleeping
  const std::uint64_t switches = heartbeat.switches();
  const std::uint32_t call_sequence = heartbeat.call_sequence();
  Finding finding{.has_switched = std::exchange(switches_, switches) != switches,
                  .has_made_calls = std::exchange(call_sequence_, call_sequence) != call_sequence};
  in_call_ = call_sequence % 2 != 0 && !finding.has_made_calls ? in_call_ + tick.elapsed : 0ns;
  const bool was_stuck = carrier.is_stuck();

  if (sleeps) {
    carrier.unmark_stuck();  // it was marked just as its thread left
    restart(carrier, tick.time);
  } else if (in_call_ >= kShortestBlock) {
    restart(carrier, tick.time);  // an announced call is no stall
    if (in_call_ >= kSlice) carrier.end_slice();
    carrier.mark_stuck();
    finding.has_just_blocked = !was_stuck;
    finding.state = was_stuck && in_call_ >= kSlice ? State::kLongHeld : State::kHeld;
  } else if (finding.has_switched || state_ == State::kAsleep) {
    restart(carrier, tick.time);
    finding.state = was_stuck ? State::kHeld : State::kSwitching;
  } else {
    held_ += tick.elapsed;
    finding.state = held_ >= kShortestHold || was_stuck ? State::kHeld : State::kSwitching;
    if (held_ >= kShortestHold) examine_hold(carrier, tick, finding);
    if (was_stuck && is_reported_ && held_ >= kStallThreshold) finding.state = State::kLongHeld;
  }
  finding.may_lack_cpu = !has_had_cpu_ && !carrier.is_stuck();
  state_ = finding.state;
  return finding;
}

void StallDetector::examine_hold(Carrier& carrier, const Tick& tick, Finding& finding) {
  Heartbeat& heartbeat = carrier.heartbeat();
  const pid_t kernel_id = carrier.running_kernel_id();
  heartbeat.held_since.store(since_, std::memory_order_relaxed);
  if (held_ >= kSlice) carrier.end_slice();
  if (kernel_id == 0) return;
  if (!first_sample_) {
    first_sample_ = last_sample_ = {tick.time, read_clock(cpu_clock_of(kernel_id))};
    next_state_query_ = {};
    return;
  }

  const bool may_have_stalled = held_ >= kStallThreshold && !heartbeat.is_stalled.load(std::memory_order_relaxed);
  const bool is_due = !is_reported_ && Duration(held_) >= tick.threshold;
  if (carrier.is_stuck() && !may_have_stalled && !is_due) {
    carrier.mark_stuck();  // again, to move the threads that it has queued since
    return;
  }
  const Hold hold = how_held(kernel_id, tick.time);
  if (hold == Hold::kUnknown) return;
  finding.has_just_blocked = hold == Hold::kBlocked && !carrier.is_stuck();
  carrier.mark_stuck();

  // Do not blame a thread that was runnable but got little CPU time: the machine is overloaded.
  const auto has_held_for = [&](std::chrono::nanoseconds length) {
    return hold == Hold::kBlocked || last_sample_.cpu_time - first_sample_->cpu_time >= length * 3 / 4;
  };
  const bool has_stalled = may_have_stalled && has_held_for(kStallThreshold);
  const bool is_to_report = is_due && has_held_for(std::min<std::chrono::nanoseconds>(tick.threshold, kStallThreshold));
  if (!has_stalled && !is_to_report) return;
  std::optional<Stall> stall = describe_stall(carrier, tick.time, hold);
  if (!stall) return;
  if (has_stalled) {
    heartbeat.is_stalled.store(true, std::memory_order_relaxed);
    carrier.scheduler().count_stall();
  }
  is_reported_ |= is_to_report;
  if (is_to_report) finding.stall = std::move(stall);
}

// Reading a thread's state opens a file in /proc, so do it only for a thread that has had little CPU time.
StallDetector::Hold StallDetector::how_held(pid_t kernel_id, Deadline time) {
  if (time - last_sample_.time < kShortestBlock) return Hold::kUnknown;
  const CpuSample before = std::exchange(last_sample_, {time, read_clock(cpu_clock_of(kernel_id))});
  const bool has_lagged = 2 * (last_sample_.cpu_time - before.cpu_time) < time - before.time;
  has_had_cpu_ |= !has_lagged;
  if (has_lagged && time >= next_state_query_) {
    if (!is_runnable(kernel_id).value_or(held_ < kStallThreshold)) return Hold::kBlocked;
    next_state_query_ = time + kStateQueryInterval;
  } else if (has_lagged) {
    return Hold::kUnknown;
  }
  return last_sample_.cpu_time - first_sample_->cpu_time >= kCpuTimeToBeStuck ? Hold::kBusy : Hold::kUnknown;
}

std::optional<Stall> StallDetector::describe_stall(Carrier& carrier, Deadline time, Hold hold) const {
  std::optional<Stall> stall;
  carrier.scheduler().registry().with_all_locked([&] {
    const ThreadControl* thread = carrier.heartbeat().running();
    if (thread == nullptr || carrier.heartbeat().switches() != switches_) return;
    const char* cause = thread->context.pinned_by.load(std::memory_order_relaxed);
    stall = {.event = {.kind = EventKind::kVirtualThreadPinned,
                       .thread_id = thread->context.id,
                       .thread_name = copy_name(thread->context),
                       .source = carrier.name(),
                       .reason = reason_for_stall(*thread, hold == Hold::kBlocked),
                       .duration = time - since_,
                       .time = since_,
                       .pinned_by = cause != nullptr ? cause : ""},
             .kernel_id = carrier.running_kernel_id(),
             .switches = switches_};
  });
  return stall;
}

bool StallDetector::is_unchanged(Carrier& carrier) const noexcept {
  if (state_ == State::kAsleep) return false;  // it is in the awake set, so it may have run since
  return carrier.is_stuck() && carrier.heartbeat().switches() == switches_ &&
         carrier.heartbeat().call_sequence() == call_sequence_;
}

}  // namespace bobbin::detail
