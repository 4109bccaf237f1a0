#include "vthread/watchdog.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include <fmt/format.h>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "base/settings.hpp"
#include "base/terminal.hpp"
#include "stack/stack_pool.hpp"
#include "trace/event_demand.hpp"
#include "trace/pinned_threshold.hpp"
#include "trace/publish.hpp"
#include "trace/recorder.hpp"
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
                     in_quotes(event.thread_name), in_quotes(event.source),
                     std::chrono::duration_cast<std::chrono::milliseconds>(event.duration).count(), event.reason)});
  } else {
    write_to_stderr({fmt::format("bobbin: no spare carrier for {}: {}\n", in_quotes(event.source), event.reason)});
  }
}

struct WatchSettings {
  TracePinned tracing = trace_pinned_setting();
  Duration threshold = pinned_threshold_setting().value_or(kStallThreshold);
};

// Returns whether any carrier has been at work.
bool tick(Deadline time, const WatchSettings& settings) noexcept {
  bool is_active = false;
  try {
    const bool prints = settings.tracing != TracePinned::kOff;
    const Duration threshold = chosen_pinned_threshold().value_or(settings.threshold);
    std::vector<Stall> stalls;
    std::vector<Event> failures;
    SchedulerCore::for_each(
        [&](SchedulerCore& scheduler) { is_active |= scheduler.supervise(time, threshold, stalls, failures); });
    for (const Stall& stall : stalls) {
      if (prints) print_event(stall.event);
      // A stack costs a signal, a thread and the reading of debug information, so it is taken only if asked for.
      if (prints || is_wanted(EventKind::kVirtualThreadPinned)) {
        report_stall(stall, settings.tracing);
      } else {
        record(EventView::of(stall.event));
      }
      tell_subscribers(stall.event, Audience::kPlain);
    }
    for (const Event& failure : failures) {
      if (prints) print_event(failure);
      publish(failure);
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

[[noreturn]] void keep_watch(const WatchSettings& settings) noexcept {
  for (;;) {
    const Deadline time = real_now();
    const bool is_active = tick(time, settings);
    static_cast<void>(StackPool::trim_all(time));
    if (!is_active) lie_dormant();
    pause_platform_thread(kWatchdogTick);
  }
}

}  // namespace

void start_watchdog() {
  static constinit Lock lock;
  static constinit bool is_running = false;
  const LockGuard guard(lock);
  if (is_running) return;
  start_helper_thread("bobbin-watchdog", [settings = WatchSettings()] { keep_watch(settings); });
  is_running = true;
}

void alert_watchdog() noexcept {
  if (is_dormant.load() == 1 && is_dormant.exchange(0) == 1) futex_wake(is_dormant);
}

}  // namespace bobbin::detail
