#include "vthread/scheduler/scheduler_core.hpp"

#include <pthread.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/limits.hpp>

#include "base/platform_thread.hpp"
#include "park/wait_queue.hpp"
#include "vthread/scheduler/thread_life.hpp"
#include "vthread/scheduler/tuning.hpp"
#include "vthread/scheduler/watchdog_waker.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kMostCarriers = 4096;
constexpr std::size_t kDefaultSpares = 256;
constexpr SoftLimit::Growth kGrowthOfSpares{.step = 16, .interval = std::chrono::milliseconds(100)};
constexpr std::size_t kMoreSparesThanSystemsAllow = 131'072;
constexpr std::size_t kCompactStackSize = std::size_t{256} * 1024;

constinit Lock inspection_lock;  // taken first; it keeps every scheduler in the list
constinit Lock schedulers_lock;
constinit IntrusiveList<SchedulerCore> schedulers BOBBIN_GUARDED_BY(schedulers_lock);

void check_carrier_count(std::size_t count, const char* field) {
  if (count <= kMostCarriers) return;
  throw std::invalid_argument(
      fmt::format("SchedulerOptions::{} is {}, but can be at most {}", field, count, kMostCarriers));
}

std::size_t stack_size_of_pthread() noexcept {
  pthread_attr_t attributes;
  std::size_t size = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return std::clamp(size, kSmallestStack, kLargestStack);
}

SchedulerOptions checked_and_completed(SchedulerOptions options) {
  check_carrier_count(options.carriers, "carriers");
  check_carrier_count(options.max_spares.value_or(0), "max_spares");
  check_stack_size(options.stack_size, "SchedulerOptions");
  if (options.name.empty()) options.name = "carrier";
  if (options.carriers == 0) options.carriers = usable_cpus();
  if (options.stack_size == 0) options.stack_size = stack_size_of_pthread();
  return options;
}

}  // namespace

SchedulerCore::SchedulerCore(SchedulerOptions options)
    : compact_stack_class_(detail::stack_class_for(options.stack_size != 0 ? options.stack_size : kCompactStackSize)),
      options_(checked_and_completed(std::move(options))),
      stack_class_(detail::stack_class_for(options_.stack_size)),
      most_carriers_(parallelism() + options_.max_spares.value_or(kMoreSparesThanSystemsAllow)),
      carriers_(std::make_unique_for_overwrite<Carrier*[]>(most_carriers_)),
      registry_(parallelism()),
      call_slots_(options_.max_spares == 0U ? SoftLimit(1, {}) : limit_on_spares()) {
  try {
    for (std::size_t number = 1; number <= parallelism(); ++number) {
      add_carrier(fmt::format("{}-{}", name(), number), Carrier::Kind::kRegular).start();
    }
  } catch (...) {
    end_carriers();
    throw;
  }
  const LockGuard guard(schedulers_lock);
  schedulers.push_back(*this);
  wake_watchdog(WatchdogSleep::kAwake);  // the carriers may have woken it before this scheduler was listed
}

SchedulerCore::~SchedulerCore() {
  request_stop();
  const Wait wait{.reason = WaitReason::kJoin, .object = this, .on_stop = OnStop::kKeepWaiting};
  const auto has_threads = [this] { return registry_.counts().alive != 0; };
  while (has_threads()) static_cast<void>(wait_in_queue(wait, has_threads));
  {
    const LockGuard inspection(inspection_lock);
    const LockGuard guard(schedulers_lock);
    schedulers.remove(*this);
  }
  end_carriers();
  wake_watchdog(WatchdogSleep::kAwake);  // it requests a sweep of the stacks that the carriers gave back
}

void SchedulerCore::for_each(FunctionRef<void(SchedulerCore&)> visit) {
  const LockGuard guard(schedulers_lock);
  for (SchedulerCore& scheduler : schedulers) visit(scheduler);
}

void SchedulerCore::inspect_each(FunctionRef<void(SchedulerCore&)> visit) {
  const LockGuard inspection(inspection_lock);
  std::vector<SchedulerCore*> listed;
  for_each([&](SchedulerCore& scheduler) { listed.push_back(&scheduler); });
  for (SchedulerCore* scheduler : listed) visit(*scheduler);
}

Carrier& SchedulerCore::add_carrier(std::string name, Carrier::Kind kind) {
  const std::size_t index = carrier_count_.load();
  if (index == owned_carriers_.size()) {
    auto carrier = std::make_unique<Carrier>(*this, index, std::move(name), kind);
    carriers_[index] = owned_carriers_.emplace_back(std::move(carrier)).get();
  }
  carrier_count_.store(index + 1);
  return *carriers_[index];
}

void SchedulerCore::forget_ended_spares() noexcept {
  while (carriers().size() > parallelism() && !carriers().back()->is_running()) carrier_count_.fetch_sub(1);
}

SoftLimit SchedulerCore::limit_on_spares() const noexcept {
  return options_.max_spares ? SoftLimit(*options_.max_spares, {}) : SoftLimit(kDefaultSpares, kGrowthOfSpares);
}

void SchedulerCore::start_spare() {
  const std::span<Carrier* const> spares = carriers().subspan(parallelism());
  const auto ended = std::ranges::find(spares, false, &Carrier::is_running);
  if (ended == spares.end() && carriers().size() == most_carriers_) throw_no_thread(EAGAIN, name());
  Carrier& spare = ended != spares.end()
                       ? **ended
                       : add_carrier(fmt::format("{}-s{}", name(), spares.size() + 1), Carrier::Kind::kSpare);
  idle_set_.add_to_shortage(-1);
  try {
    spare.start();
  } catch (...) {
    idle_set_.add_to_shortage(1);
    throw;
  }
}

// request_stop() sets its flag and then walks the registry; this adds to the registry and then reads the flag. So a
// thread that starts during destruction is stopped by one or the other.
void SchedulerCore::start(ThreadControl& thread) noexcept {
  if (is_wanted(EventKind::kThreadWait)) thread.note_wake(note_waker());
  registry_.add(thread);
  if (is_stopping()) thread.stop.request_stop(StopCause::kShutdown);
  schedule(thread);
}

void SchedulerCore::inject(ThreadControl& thread) noexcept {
  const ExternalUse use(*this);
  if (injected_.push(thread)) idle_set_.wake_one();
}

void SchedulerCore::take_over(RunQueue& queue) noexcept {
  // If there can be no other carrier, leave the threads where they are, which keeps their order.
  while (most_carriers_ > 1 && !queue.empty()) injected_.take_from(queue, kBatchOfThreads);
  if (!injected_.empty()) idle_set_.wake_one();
}

void SchedulerCore::announce_end(ThreadControl& thread) noexcept {
  const bool was_last_of_shard = thread.shard->remove(thread);
  thread.ended.set();
  if (was_last_of_shard && is_stopping()) wake_all(this);
}

void SchedulerCore::request_stop() noexcept {
  is_stopping_.store(true);
  for (RegistryShard& shard : registry_.shards()) {
    PendingTokens tokens;
    const LockGuard inspection(inspection_lock);
    const auto stop = [&](ThreadControl& thread) {
      thread.stop.request_stop(StopCause::kShutdown, tokens);
      return false;
    };
    shard.for_each_in_batches(stop, [] {});
  }
}

void SchedulerCore::end_carriers() noexcept {
  is_closing_.store(true);
  for (Carrier* carrier : carriers()) carrier->interrupt();
  for (const Carrier* carrier : carriers()) carrier->await_end();
  while (external_users_.load() != 0) system_call(SYS_sched_yield);
}

SchedulerStats SchedulerCore::stats() const noexcept {
  const ThreadRegistry::Counts threads = registry_.counts();
  SchedulerStats stats{.threads = threads.alive,
                       .threads_started = threads.started,
                       .stalls = stalls_.load(std::memory_order_relaxed),
                       .waiting_calls = call_slots_.waiting(),
                       .scheduling_delay = delays_.sum()};
  for (Carrier* carrier : carriers()) {
    if (carrier->is_spare() && carrier->is_running()) ++stats.spares;
    if (carrier->heartbeat().is_stalled.load(std::memory_order_relaxed)) ++stats.stuck_carriers;
    if (carrier->heartbeat().is_in_call()) ++stats.blocking_calls;
  }
  stats.carriers = parallelism() + stats.spares;
  return stats;
}

}  // namespace bobbin::detail
