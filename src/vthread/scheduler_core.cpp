#include "vthread/scheduler_core.hpp"

#include <cstdlib>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/limits.hpp>

#include "base/fork_guard.hpp"
#include "park/wait_queue.hpp"
#include "trace/upcalls.hpp"
#include "vthread/carrier.hpp"
#include "vthread/stack_faults.hpp"
#include "vthread/watchdog.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kMostCarriers = 4096;

constinit Lock inspection_lock;  // taken first; it keeps every scheduler in the list
constinit Lock schedulers_lock;
constinit IntrusiveList<SchedulerCore> schedulers BOBBIN_GUARDED_BY(schedulers_lock);

std::size_t checked_carrier_count(std::size_t count, const char* field) {
  if (count <= kMostCarriers) return count;
  throw std::invalid_argument(
      fmt::format("SchedulerOptions::{} is {}, but can be at most {}", field, count, kMostCarriers));
}

// Threads that are still parked when the process exits have leaked nothing.
void show_threads_to_leak_check() {
  if (is_forked_child()) return;
  StackSweeper::stop_freezing();  // the check would fault on a stack that froze after it was shown
  SchedulerCore::for_each_thread(
      [](const ThreadControl& thread) { thread.registers.show_to_leak_check(thread.frozen.words()); });
}

void prepare_process() {
  throw_if_forked_child();
  start_diagnostics();
  start_watchdog();
  report_stack_faults();
  static constinit std::atomic<bool> shows_threads{false};
  if (kAddressSanitizer && !shows_threads.exchange(true)) static_cast<void>(std::atexit(show_threads_to_leak_check));
}

}  // namespace

SchedulerCore::SchedulerCore(SchedulerOptions options)
    : name_(options.name.empty() ? "carrier" : std::move(options.name)),
      parallelism_(options.carriers != 0 ? checked_carrier_count(options.carriers, "carriers") : usable_cpus()),
      max_spares_(checked_carrier_count(options.max_spares, "max_spares")),
      balancer_(parallelism_ + max_spares_) {
  prepare_process();
  regular_threads_.reserve(parallelism_);
  try {
    for (std::size_t number = 1; number <= parallelism_; ++number) {
      regular_threads_.push_back(add_carrier(fmt::format("{}-{}", name_, number)).start());
    }
  } catch (...) {
    end_carriers();
    throw;
  }
  const LockGuard guard(schedulers_lock);
  schedulers.push_back(*this);
  alert_watchdog();  // it may have answered the carriers' own alerts before it could see them
}

SchedulerCore::~SchedulerCore() {
  if (const Carrier* carrier = Carrier::current(); carrier != nullptr && &carrier->scheduler() == this) {
    panic("a Scheduler was destroyed by one of its own threads, which it would have to wait for");
  }
  stop_threads();
  {
    const LockGuard inspection(inspection_lock);
    const LockGuard guard(schedulers_lock);
    schedulers.remove(*this);
  }
  end_carriers();
}

void SchedulerCore::for_each(FunctionRef<void(SchedulerCore&)> visit) {
  const LockGuard guard(schedulers_lock);
  for (SchedulerCore& scheduler : schedulers) visit(scheduler);
}

void SchedulerCore::for_each_thread(FunctionRef<void(const ThreadControl&)> visit) {
  const auto visit_all = [&](const ThreadList& threads) {
    for (const ThreadControl& thread : threads) visit(thread);
  };
  for_each([&](SchedulerCore& scheduler) {
    for (Carrier* carrier : scheduler.balancer().carriers()) {
      carrier->roster().with_fresh(visit_all);
      carrier->roster().with_residents(visit_all);
    }
  });
}

void SchedulerCore::inspect_each(FunctionRef<void(SchedulerCore&)> visit) {
  const LockGuard inspection(inspection_lock);
  std::vector<SchedulerCore*> listed;
  for_each([&](SchedulerCore& scheduler) { listed.push_back(&scheduler); });
  for (SchedulerCore* scheduler : listed) visit(*scheduler);
}

Carrier& SchedulerCore::add_carrier(std::string name) {
  Carrier& carrier = *owned_carriers_.emplace_back(std::make_unique<Carrier>(*this, std::move(name)));
  balancer_.enrol(carrier);
  return carrier;
}

void SchedulerCore::stop_threads() noexcept {
  stopping_.store(true);
  for (Carrier* carrier : balancer_.carriers()) {
    PendingTokens tokens;
    const LockGuard inspection(inspection_lock);
    // The request is made without the roster's lock, which waking a migrant takes.
    ThreadControl* held = nullptr;
    const auto hold = [&](ThreadControl& thread) {
      (held = &thread)->retain();
      return false;
    };
    carrier->roster().tour_residents(hold, [&] {
      if (held == nullptr) return;
      held->stop.request_stop(StopCause::kShutdown, tokens);
      std::exchange(held, nullptr)->release();
    });
  }
  const Wait wait{.reason = WaitReason::kJoin, .object = this, .on_stop = OnStop::kKeepWaiting};
  const auto has_threads = [this] { return stats().threads != 0; };
  while (has_threads()) static_cast<void>(wait_in_queue(wait, has_threads));
}

void SchedulerCore::announce_empty_carrier() const noexcept { wake_all(this); }

void SchedulerCore::end_carriers() noexcept {
  for (Carrier* carrier : balancer_.carriers()) carrier->drain();
  for (std::thread& thread : regular_threads_) thread.join();
  for (const Carrier* carrier : balancer_.carriers()) carrier->await_end();
}

SchedulerStats SchedulerCore::stats() const noexcept {
  SchedulerStats stats{.stalls = stalls_.load(std::memory_order_relaxed)};
  std::uint64_t ended = 0;
  for (Carrier* carrier : balancer_.carriers()) ended += carrier->roster().ended();
  for (Carrier* carrier : balancer_.carriers()) {
    stats.threads_started += carrier->roster().started();
    if (carrier->is_running()) ++stats.carriers;
    if (carrier->vital_signs().health() == Health::kStuck) ++stats.stuck_carriers;
  }
  stats.threads = stats.threads_started - ended;
  stats.spares = stats.carriers - parallelism_;
  return stats;
}

}  // namespace bobbin::detail
