#include "vthread/vital_signs.hpp"

#include <pthread.h>

#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/platform_thread.hpp"
#include "base/system_call.hpp"
#include "vthread/watchdog.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::milliseconds kLongestDescheduling{200};
constexpr std::chrono::milliseconds kLeastRun{1};

std::string reason_for_stall(const ThreadControl& thread, bool is_blocked) {
  if (const PinReason pin = thread.context.pin_reason.load(std::memory_order_relaxed); pin != PinReason::kNone) {
    return fmt::format("pinned by {}", name_of(pin));
  }
  if (const WaitReason reason = thread.wait_reason(); reason != WaitReason::kNone) {
    return fmt::format("pinned while waiting for {}", name_of(reason));
  }
  return is_blocked ? "blocked in a call that does not park" : "running without waiting";
}

}  // namespace

void VitalSigns::attach(Roster& roster) noexcept {
  Host host{.id = static_cast<pid_t>(system_call(SYS_gettid)), .cpu_clock = {}};
  sigset_t sample_signal;  // a program that waits for its signals has blocked them all
  sigemptyset(&sample_signal);
  sigaddset(&sample_signal, kSampleSignal);
  pthread_sigmask(SIG_UNBLOCK, &sample_signal, nullptr);
  pthread_getcpuclockid(pthread_self(), &host.cpu_clock);
  roster.with_lock([&] { host_ = host; });
}

void VitalSigns::detach(Roster& roster) noexcept {
  roster.with_lock([&] { host_.reset(); });
}

std::optional<VitalSigns::Host> VitalSigns::read_host(Roster& roster) const {
  std::optional<Host> host;
  roster.with_lock([&] { host = host_; });
  return host;
}

std::uint64_t VitalSigns::running_id(Roster& roster) const {
  std::uint64_t id = 0;
  roster.with_lock([&] {
    if (const ThreadControl* thread = running()) id = thread->context.id;
  });
  return id;
}

pid_t VitalSigns::kernel_id(Roster& roster) const {
  const std::optional<Host> host = read_host(roster);
  return host ? host->id : 0;
}

std::chrono::nanoseconds VitalSigns::cpu_time(Roster& roster) const {
  const std::optional<Host> host = read_host(roster);
  return host ? read_clock(host->cpu_clock) : std::chrono::nanoseconds();
}

std::optional<Stall> VitalSigns::examine(Roster& roster, Deadline time, Duration threshold) {
  const std::uint64_t turns = turns_.load(std::memory_order_relaxed);
  was_active_ = std::exchange(turns_seen_, turns) != turns;
  // The thread can change within a turn: one that has ended switches straight to the joiner that it ran for.
  const ThreadControl* const earlier = std::exchange(running_seen_, running());
  if (was_active_ || running_seen_ == nullptr || running_seen_ != earlier) {
    turn_seen_at_.store(time, std::memory_order_relaxed);
    slow_ticks_ = 0;
    is_reported_ = false;
    if (health() != Health::kMoving) health_.store(Health::kMoving, std::memory_order_relaxed);
    if (was_active_ || running_seen_ != nullptr) ticked_.store(true, std::memory_order_relaxed);
    return std::nullopt;
  }

  std::optional<Host> host;
  roster.with_lock([&] {
    host = host_;
    if (ThreadControl* thread = running()) thread->context.slice_is_over.store(true, std::memory_order_relaxed);
  });
  ticked_.store(true, std::memory_order_relaxed);
  if (!host) return std::nullopt;
  if (++slow_ticks_ == 1) {
    health_.store(Health::kSlow, std::memory_order_relaxed);
    cpu_time_when_slow_ = read_clock(host->cpu_clock);
  }

  // One verdict serves both, or a stall could have a spare and end before it is reported.
  const Duration held = slow_ticks_ * kWatchdogTick;
  const bool may_be_stuck = health() != Health::kStuck && held >= Duration(kStallThreshold);
  const bool is_due = !is_reported_ && held >= threshold;
  if (!may_be_stuck && !is_due) return std::nullopt;
  const Hold hold =
      how_held(*host, may_be_stuck ? Duration(kStallThreshold) : std::min(threshold, Duration(kStallThreshold)));
  if (hold == Hold::kDescheduled) return std::nullopt;
  std::optional<Event> event = describe_stall(roster, time, hold == Hold::kBlocked);
  if (!event) return std::nullopt;
  if (may_be_stuck) health_.store(Health::kStuck, std::memory_order_relaxed);
  if (!is_due) return std::nullopt;
  is_reported_ = true;
  return Stall{.event = std::move(*event), .kernel_id = host->id, .turn = turns};
}

// Ticks are counted rather than time, which also passes while a debugger holds the whole process. A carrier that is
// runnable and has not had the CPU was merely descheduled, and a spare would only add to the crowd.
VitalSigns::Hold VitalSigns::how_held(const Host& host, Duration limit) const {
  const auto cpu_time = read_clock(host.cpu_clock) - cpu_time_when_slow_;
  const bool has_run = cpu_time >= std::max<std::chrono::nanoseconds>(limit.nanoseconds() - kWatchdogTick, kLeastRun);
  if (!is_runnable(host.id).value_or(has_run || slow_ticks_ * kWatchdogTick < kLongestDescheduling))
    return Hold::kBlocked;
  return has_run ? Hold::kBusy : Hold::kDescheduled;
}

std::optional<Event> VitalSigns::describe_stall(Roster& roster, Deadline time, bool is_blocked) const {
  std::optional<Event> stall;
  roster.with_lock([&] {
    const ThreadControl* thread = running();
    if (thread != running_seen_ || turns_.load(std::memory_order_relaxed) != turns_seen_) return;
    const Deadline since = turn_seen_at_.load(std::memory_order_relaxed);
    stall = Event{.kind = EventKind::kVirtualThreadPinned,
                  .thread_id = thread->context.id,
                  .thread_name = thread->context.name != nullptr ? *thread->context.name : std::string(),
                  .reason = reason_for_stall(*thread, is_blocked),
                  .duration = time - since,
                  .time = since};
    if (const char* cause = thread->context.pinned_by.load(std::memory_order_relaxed)) stall->pinned_by = cause;
  });
  return stall;
}

}  // namespace bobbin::detail
