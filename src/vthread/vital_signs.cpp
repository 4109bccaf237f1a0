#include "vthread/vital_signs.hpp"

#include <pthread.h>

#include <string>
#include <utility>

#include <fmt/core.h>

#include "base/system_call.hpp"
#include "base/system_files.hpp"
#include "vthread/watchdog.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::milliseconds kStallThreshold{20};
constexpr std::chrono::milliseconds kLongestDescheduling{200};

std::chrono::nanoseconds read_clock(clockid_t clock) noexcept {
  timespec time{};
  system_call(SYS_clock_gettime, clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// The state follows the thread's name, which is in brackets and may hold anything. Without /proc, or a descriptor to
// read it with, it is unknown.
std::optional<bool> is_runnable(pid_t thread) {
  const std::string status = read_system_file(fmt::format("/proc/self/task/{}/stat", thread));
  const std::size_t end_of_name = status.rfind(')');
  if (end_of_name == std::string::npos) return std::nullopt;
  return status.compare(end_of_name, 3, ") R") == 0;
}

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
  Host host{.id = static_cast<pid_t>(system_call(SYS_gettid)), .cpu_clock = {}, .slice_is_over = &slice_is_over};
  pthread_getcpuclockid(pthread_self(), &host.cpu_clock);
  roster.with_residents([&](const ThreadList& /*residents*/) { host_ = host; });
}

void VitalSigns::detach(Roster& roster) noexcept {
  roster.with_residents([&](const ThreadList& /*residents*/) { host_.reset(); });
}

std::optional<Event> VitalSigns::examine(Roster& roster, Deadline time) {
  const std::uint64_t turns = turns_.load(std::memory_order_relaxed);
  was_active_ = std::exchange(turns_seen_, turns) != turns;
  if (was_active_ || running() == nullptr) {
    turn_seen_at_ = time;
    slow_ticks_ = 0;
    if (health() != Health::kMoving) health_.store(Health::kMoving, std::memory_order_relaxed);
    if (was_active_) ticked_.store(true, std::memory_order_relaxed);
    return std::nullopt;
  }

  std::optional<Host> host;
  roster.with_residents([&](const ThreadList& /*residents*/) {
    host = host_;
    if (host) host->slice_is_over->store(true, std::memory_order_relaxed);
  });
  ticked_.store(true, std::memory_order_relaxed);
  if (!host || health() == Health::kStuck) return std::nullopt;
  if (++slow_ticks_ == 1) {
    health_.store(Health::kSlow, std::memory_order_relaxed);
    cpu_time_when_slow_ = read_clock(host->cpu_clock);
  }

  // Ticks are counted rather than time, which also passes while a debugger holds the whole process. A carrier that is
  // runnable and has not had the CPU was merely descheduled, and a spare would only add to the crowd.
  if (slow_ticks_ * kWatchdogTick < kStallThreshold) return std::nullopt;
  const bool has_run = read_clock(host->cpu_clock) - cpu_time_when_slow_ >= kStallThreshold - kWatchdogTick;
  const bool is_blocked =
      !is_runnable(host->id).value_or(has_run || slow_ticks_ * kWatchdogTick < kLongestDescheduling);
  if (!has_run && !is_blocked) return std::nullopt;
  std::optional<Event> stall = describe_stall(roster, time, is_blocked);
  if (stall) health_.store(Health::kStuck, std::memory_order_relaxed);
  return stall;
}

std::optional<Event> VitalSigns::describe_stall(Roster& roster, Deadline time, bool is_blocked) const {
  std::optional<Event> stall;
  roster.with_residents([&](const ThreadList& /*residents*/) {
    const ThreadControl* thread = running();
    if (thread == nullptr || turns_.load(std::memory_order_relaxed) != turns_seen_) return;
    stall = Event{.kind = EventKind::kVirtualThreadPinned,
                  .thread_id = thread->context.id,
                  .thread_name = thread->context.name != nullptr ? *thread->context.name : std::string(),
                  .reason = reason_for_stall(*thread, is_blocked),
                  .duration = time - turn_seen_at_};
  });
  return stall;
}

}  // namespace bobbin::detail
