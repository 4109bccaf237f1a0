#include "diag/monitor/take_reading.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/platform_thread.hpp"
#include "diag/dump/ignored_stop.hpp"
#include "diag/events/recording.hpp"
#include "diag/monitor/inventory.hpp"
#include "diag/stacks/stack_reader.hpp"
#include "diag/wording.hpp"
#include "pool/stealing/stealing_core.hpp"
#include "task/destructor_costs.hpp"
#include "task/local_values.hpp"
#include "trace/observation.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {
namespace {

double seconds_of(std::chrono::nanoseconds length) { return std::chrono::duration<double>(length).count(); }
double seconds_of(Deadline time) { return seconds_of(time.time_since_epoch()); }

// Asks the kernel, so that a task that blocks in libc counts too. Joining a fork is normal in this pool, and does not.
std::uint64_t count_blocked_tasks(const StealingCore& pool) {
  const std::vector<WorkerInfo> workers = pool.workers();
  const std::vector<RegisteredThread> threads = registered_threads();
  std::size_t asleep = 0;
  for (const WorkerInfo& worker : workers) {
    const auto thread = std::ranges::find(threads, worker.thread_id, &RegisteredThread::id);
    if (!worker.has_task || thread == threads.end() || thread->wait.reason == WaitReason::kFork) continue;
    if (!is_runnable(thread->kernel_id).value_or(true)) ++asleep;
  }
  return asleep - std::min(asleep, pool.managed_blocks.load(std::memory_order_relaxed));
}

ExecutorReading read_executor(const ExecutorInfo& info, const ExecutorStats& stats) {
  return {.id = info.id,
          .name = info.name,
          .kind = std::string(name_of(info.kind)),
          .policy = std::string(name_of(info.policy)),
          .grows_first = info.growth == Growth::kBeforeQueueing,
          .sheds = info.max_queue_delay.has_value(),
          .core_size = info.core_size,
          .max_size = info.max_size,
          .capacity = info.queue_capacity,
          .threads = stats.threads,
          .active = stats.active,
          .blocked = info.kind == ExecutorKind::kCommon && stats.active > 0 ? count_blocked_tasks(common_core()) : 0,
          .queued = stats.queued,
          .submitted = stats.submitted,
          .completed = stats.completed,
          .failed = stats.failed,
          .rejected = stats.rejected,
          .waits = stats.queue_time.count(),
          .wait_time = stats.queue_time.total().count(),
          .runs = stats.run_time.count(),
          .run_time = stats.run_time.total().count()};
}

std::vector<std::uint64_t> used_buckets(const Histogram& histogram) {
  return {histogram.buckets().begin(), histogram.buckets().begin() + Histogram::bucket_of(histogram.max()) + 1};
}

void read_schedulers(Reading& reading) {
  std::uint64_t place = 0;
  for (const SchedulerReport& scheduler : list_schedulers()) {
    reading.virtual_threads += scheduler.stats.threads;
    reading.threads_started += scheduler.stats.threads_started;
    std::size_t queued = scheduler.injected;
    for (const CarrierReport& carrier : scheduler.carriers) {
      queued += carrier.queued;
      reading.carriers.push_back({place, carrier.name, carrier.state, carrier.queued, seconds_of(carrier.cpu_time)});
    }
    reading.schedulers.push_back({.name = scheduler.options.name,
                                  .carriers = scheduler.options.carriers,
                                  .spares = scheduler.stats.spares,
                                  .max_spares = scheduler.options.max_spares.value_or(kUnbounded),
                                  .queued = queued,
                                  .blocking_calls = scheduler.stats.blocking_calls,
                                  .waiting_calls = scheduler.stats.waiting_calls,
                                  .delays = used_buckets(scheduler.stats.scheduling_delay)});
    ++place;
  }
}

void read_locals(Reading& reading) {
  for_each_local_key([&](const LocalKeyRecord& key) {
    if (key.builds < 2) return;
    reading.locals.push_back({.id = key.id,
                              .place = fmt::format("{}:{}", key.place.file_name(), key.place.line()),
                              .builds = key.builds,
                              .first_build = seconds_of(key.first_build.load()),
                              .fastest = seconds_of(key.cost.fastest()),
                              .bytes = std::max(key.value_size.load(), key.cost.heap_bytes())});
  });
}

void read_components(Reading& reading) {
  for (const ComponentReport& component : list_components()) {
    ComponentReading& read =
        reading.components.emplace_back(ComponentReading{std::string(component.kind.title), component.name});
    for (const Metric& metric : component.metrics) {
      if (metric.histogram.empty()) read.metrics.push_back({std::string(metric.name), metric.value});
    }
  }
}

// Up to this long, a task may just be finishing a write or waiting for a lock.
constexpr std::chrono::milliseconds kTimeToStop{250};

std::vector<const ThreadSnapshot*> threads_slow_to_stop(const Snapshot& snapshot) {
  std::vector<const ThreadSnapshot*> threads;
  for (const ThreadSnapshot& thread : snapshot.threads) {
    const bool is_slow = thread.stopped_at && snapshot.time - *thread.stopped_at >= kTimeToStop;
    if (is_slow && !awaits_stopped_work(snapshot, thread)) threads.push_back(&thread);
  }
  std::ranges::sort(threads, {}, &ThreadSnapshot::stopped_at);
  return threads;
}

std::vector<IgnoredStop> find_ignored_stops() {
  if (threads_slow_to_stop(take_snapshot_without_stacks()).empty()) return {};
  const Snapshot snapshot = take_snapshot();
  std::vector<IgnoredStop> places;
  std::map<std::pair<std::size_t, WaitReason>, std::size_t> numbers;
  for (const ThreadSnapshot* thread : threads_slow_to_stop(snapshot)) {
    const auto [entry, is_new] = numbers.try_emplace({thread->stack, thread->wait.reason}, places.size());
    if (is_new) {
      places.push_back({.duration = seconds_of(snapshot.time - *thread->stopped_at),
                        .thread_id = thread->id,
                        .thread_name = thread->name,
                        .activity = activity_of(*thread, Detail::kAll),
                        .fix = std::string(fix_for_ignored_stop(*thread))});
      places.back().stack = compact_frames(snapshot.stacks[thread->stack]);
    }
    ++places[entry->second].tasks;
  }
  return places;
}

}  // namespace

Reading take_reading() {
  Reading reading{.time = seconds_of(real_now()),
                  .cpu_time = seconds_of(read_clock(CLOCK_PROCESS_CPUTIME_ID)),
                  .cpus = usable_cpus()};
  for (const auto& [info, stats] : list_executors()) {
    if (!info.is_terminated) reading.executors.push_back(read_executor(info, stats));
  }
  read_locals(reading);
  read_schedulers(reading);
  read_components(reading);
  return reading;
}

Observations take_observations() {
  Observations observations;
  for (const QueueConsumers& queue : end_observation()) {
    observations.queues.push_back(
        {reinterpret_cast<std::uintptr_t>(queue.queue), queue.threads, queue.items, queue.first_thread});
  }
  for (const DestructorCost& cost : end_measuring_destructors()) {
    observations.destructors.push_back({cost.library, cost.is_key, cost.values, seconds_of(cost.fastest), cost.bytes});
  }
  const EventSet kinds = set_of(EventKind::kVirtualThreadPinned) | set_of(EventKind::kCommonPoolBlocked);
  const LiveRecording recording = take_recording(kinds, MissingStacks::kRead);
  for (std::size_t i = 0; i < recording.events.size(); ++i) {
    const Event& event = recording.events[i];
    auto& list = event.kind == EventKind::kVirtualThreadPinned ? observations.pins : observations.common_pool_waits;
    list.push_back({seconds_of(event.time), seconds_of(event.duration), recording.lasts[i], event.thread_id,
                    event.thread_name, event.source, event.reason, event.pinned_by, event.stack});
  }
  observations.ignored_stops = find_ignored_stops();
  return observations;
}

}  // namespace bobbin::detail
