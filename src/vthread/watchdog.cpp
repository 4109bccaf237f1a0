#include "vthread/watchdog.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include <fmt/core.h>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "base/settings.hpp"
#include "base/terminal.hpp"
#include "stack/stack_pool.hpp"
#include "trace/publish.hpp"
#include "vthread/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

// The watchdog sets it, and then finds that every carrier sleeps. A carrier wakes up, and then reads it. Both are
// sequentially consistent, so one of them sees the other.
alignas(kCacheLine) constinit std::atomic<std::uint32_t> is_dormant{0};

void print_event(const Event& event) {
  if (event.kind == EventKind::kVirtualThreadPinned) {
    write_to_stderr(
        {fmt::format("bobbin: thread #{} {} has held the carrier {} for {} ms, {}\n", event.thread_id,
                     quoted(event.thread_name), quoted(event.source),
                     std::chrono::duration_cast<std::chrono::milliseconds>(event.duration).count(), event.reason)});
  } else {
    write_to_stderr({fmt::format("bobbin: no spare carrier for {}: {}\n", quoted(event.source), event.reason)});
  }
}

// Returns whether any carrier has been at work.
bool tick(Deadline time, TracePinned tracing) noexcept {
  bool is_active = false;
  try {
    std::vector<Event> events;
    SchedulerCore::for_each([&](SchedulerCore& scheduler) { is_active |= scheduler.supervise(time, events); });
    for (const Event& event : events) {
      if (tracing != TracePinned::kOff) print_event(event);
      publish(event);
    }
  } catch (const std::bad_alloc&) {
    return true;  // a report is lost, and the next tick goes on
  }
  return is_active;
}

void lie_dormant() noexcept {
  is_dormant.store(1);
  bool all_sleep = true;
  SchedulerCore::for_each([&](SchedulerCore& scheduler) { all_sleep &= scheduler.is_asleep(); });
  while (all_sleep && is_dormant.load() == 1) {
    const Deadline time = real_now();
    futex_wait(is_dormant, 1, std::max(StackPool::trim_all(time), time + kWatchdogTick));
  }
  is_dormant.store(0);
}

[[noreturn]] void keep_watch(TracePinned tracing) noexcept {
  const std::atomic<std::uint32_t> nothing{0};
  for (;;) {
    const Deadline time = real_now();
    const bool is_active = tick(time, tracing);
    static_cast<void>(StackPool::trim_all(time));
    if (!is_active) lie_dormant();
    for (const Deadline next = real_now() + kWatchdogTick; futex_wait(nothing, 0, next);) {
    }
  }
}

}  // namespace

void start_watchdog() {
  static constinit Lock lock;
  static constinit bool is_running = false;
  const LockGuard guard(lock);
  if (is_running) return;
  start_platform_thread("bobbin-watchdog", [tracing = trace_pinned_setting()] { keep_watch(tracing); }).detach();
  is_running = true;
}

void alert_watchdog() noexcept {
  if (is_dormant.load() == 1 && is_dormant.exchange(0) == 1) futex_wake(is_dormant);
}

}  // namespace bobbin::detail
