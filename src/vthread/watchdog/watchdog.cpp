#include "vthread/watchdog/watchdog.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "base/settings.hpp"
#include "base/singleton.hpp"
#include "base/terminal.hpp"
#include "trace/event_demand.hpp"
#include "trace/event_thread.hpp"
#include "trace/publish.hpp"
#include "trace/recorder.hpp"
#include "vthread/scheduler/watchdog_waker.hpp"
#include "vthread/watchdog/stack_sweeper.hpp"
#include "vthread/watchdog/supervisor.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

// After one thread has blocked its carrier, the next ones are likely to block too. So the tick then drops to
// kShortestTick, doubles up to kShortTick, and stays there for kShortTickPeriod.
constexpr std::chrono::nanoseconds kShortestTick = 50us;
constexpr std::chrono::nanoseconds kShortTick = 500us;
constexpr std::chrono::nanoseconds kLongTick = 2500us;
constexpr std::chrono::nanoseconds kShortTickPeriod = 20ms;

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

class Watchdog {
 public:
  [[nodiscard]] bool has_consumers() const noexcept { return tracing_ != TracePinned::kOff || has_listeners(); }

  [[noreturn]] void run() noexcept {
    for (;;) {
      try {
        // If the next sleep will be short anyway, say so now, or each file call during the tick would force another.
        waking_state_ = real_now() < end_of_short_ticks_ ? WatchdogSleep::kShortTick : WatchdogSleep::kAwake;
        watchdog_sleep.store(waking_state_);
        TickReport report = tick();
        publish(report);
        sleep(report);
      } catch (const std::bad_alloc&) {
        pause_platform_thread(kLongTick);  // a report is lost, and the next tick goes on
      }
    }
  }

 private:
  TickReport tick() {
    const Deadline time = real_now();
    const Tick tick{
        .time = time,
        .elapsed = std::min<std::chrono::nanoseconds>(time - std::exchange(last_tick_, time), 4 * kLongTick),
        .threshold = chosen_pinned_threshold().value_or(threshold_)};
    TickReport report;
    std::map<std::uint64_t, Supervisor> earlier = std::exchange(supervisors_, {});
    try {
      SchedulerCore::for_each([&](SchedulerCore& scheduler) {
        supervisors_.insert(earlier.extract(scheduler.id()));
        supervisors_.try_emplace(scheduler.id(), scheduler).first->second.tick(scheduler, tick, ready_, report);
      });
    } catch (const std::bad_alloc&) {
      supervisors_.merge(earlier);  // or the schedulers not yet visited would lose their stalls and raised limits
      throw;
    }
    if (report.has_switched || !earlier.empty()) request_sweep();
    return report;
  }

  void announce(const Event& event, SubscriberGroup recipients) const {
    if (!has_consumers()) return;
    report_later([event, recipients, prints = tracing_ != TracePinned::kOff] {
      if (prints) print_event(event);
      notify_subscribers(event, recipients);
    });
  }

  void publish(const TickReport& report) const {
    for (const Stall& stall : report.stalls) {
      // A stack costs a signal, a thread and the reading of debug information, so capture it only on request.
      const bool needs_stack = tracing_ != TracePinned::kOff || is_wanted(EventKind::kVirtualThreadPinned);
      if (!needs_stack) record(EventView::of(stall.event));
      announce(stall.event, SubscriberGroup::kWithoutKinds);
      if (needs_stack) report_stall(stall, tracing_);
    }
    for (const Event& failure : report.failures) {
      record(EventView::of(failure));
      announce(failure, SubscriberGroup::kAll);
    }
  }

  [[nodiscard]] bool is_all_unchanged() const {
    bool is_unchanged = true;
    SchedulerCore::for_each([&](SchedulerCore& scheduler) {
      const auto known = supervisors_.find(scheduler.id());
      is_unchanged &= known != supervisors_.end() && known->second.is_unchanged(scheduler);
    });
    return is_unchanged;
  }

  void sleep(TickReport& report) {
    if (report.needs_short_ticks || report.has_just_blocked) end_of_short_ticks_ = last_tick_ + kShortTickPeriod;
    short_tick_ = report.has_just_blocked ? kShortestTick : std::min(2 * short_tick_, kShortTick);
    const bool has_promised = waking_state_ == WatchdogSleep::kShortTick;
    const bool is_short = has_promised || last_tick_ < end_of_short_ticks_;
    const bool is_needed = has_promised || report.needs_ticks || report.has_switched || report.needs_short_ticks;
    WatchdogSleep kind = is_short ? WatchdogSleep::kShortTick : WatchdogSleep::kLongTick;
    if (!is_needed) kind = WatchdogSleep::kDormant;

    if (!watchdog_sleep.compare_exchange_strong(waking_state_, kind)) return;
    if (!is_needed && !is_all_unchanged()) return;
    const Deadline until =
        std::min(report.next_due, is_needed ? real_now() + (is_short ? short_tick_ : kLongTick) : kNever);
    timespec timeout = to_timespec(until - real_now());
    report.pollers.push_back({.fd = waker_, .events = POLLIN, .revents = 0});
    system_call(SYS_ppoll, report.pollers.data(), report.pollers.size(), until != kNever ? &timeout : nullptr, nullptr);
    if (std::uint64_t count = 0; report.pollers.back().revents != 0)
      system_call(SYS_read, waker_, &count, sizeof count);
  }

  const TracePinned tracing_ = trace_pinned_setting();
  const Duration threshold_ = pinned_threshold_setting().value_or(kStallThreshold);
  const int waker_ = watchdog_descriptor();
  std::map<std::uint64_t, Supervisor> supervisors_;  // by the id of the scheduler
  WatchdogSleep waking_state_ = WatchdogSleep::kAwake;
  Deadline last_tick_;
  Deadline end_of_short_ticks_;
  std::chrono::nanoseconds short_tick_ = kShortTick;
  ReadyEvents ready_;
};

}  // namespace

void start_watchdog() {
  static constinit Singleton<Watchdog> watchdog;
  const Watchdog& running = watchdog.get([] {
    auto made = std::make_unique<Watchdog>();
    start_stack_sweeper();
    start_background_thread("bobbin-watchdog", [own = made.get()] { own->run(); });
    return made.release();
  });
  if (running.has_consumers()) prepare_event_thread();
}

}  // namespace bobbin::detail
