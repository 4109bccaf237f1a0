#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

RejectionPolicy random_policy() {
  const std::array<RejectionPolicy, 7> policies{AbortPolicy{},         CallerRunsPolicy{}, DiscardPolicy{},
                                                DiscardOldestPolicy{}, BlockPolicy{},      BlockPolicy{short_time()},
                                                [](Job job) { job(); }};
  return policies[random_below(policies.size())];
}

std::unique_ptr<ExecutorService> random_executor(Trial& trial) {
  const std::size_t size = 1 + random_below(2);
  const std::size_t capacity = one_in(2) ? random_below(4) : kUnbounded;
  const std::optional<Duration> max_queue_delay =
      one_in(4) ? std::optional(std::chrono::microseconds(200)) : std::nullopt;
  if (capacity != kUnbounded || max_queue_delay) trial.allow(kOverfills);

  switch (random_below(5)) {
    case 0:
      return std::make_unique<ScheduledThreadPool>(ScheduledThreadPoolOptions{.threads = size});
    case 1:
      return std::make_unique<WorkStealingPool>(
          WorkStealingPoolOptions{.parallelism = size, .max_spares = random_below(3), .keep_alive = short_time()});
    case 2:
      return std::make_unique<VirtualThreadExecutor>(
          VirtualThreadExecutorOptions{.max_concurrency = one_in(3) ? kUnbounded : size,
                                       .queue_capacity = capacity,
                                       .on_rejection = random_policy(),
                                       .thread = Trial::random_options(),
                                       .scheduler = &trial.world.scheduler});
    default:
      return std::make_unique<ThreadPool>(ThreadPoolOptions{.core_size = random_below(2),
                                                            .max_size = size,
                                                            .keep_alive = short_time(),
                                                            .queue_capacity = capacity,
                                                            .on_rejection = random_policy(),
                                                            .growth = static_cast<Growth>(random_below(2)),
                                                            .max_queue_delay = max_queue_delay});
  }
}

void submit_tasks(Trial& trial, ExecutorService& executor, bool cancels) {
  for (std::uint32_t left = one_in(4) ? 24 : 6; left > 0; --left) {
    trial.submit(trial.task(random_work), [&](Task task) {
      Future<int> future;
      if (one_in(3)) {
        executor.execute(std::move(task));
      } else if (auto* pool = dynamic_cast<ThreadPool*>(&executor); pool != nullptr && one_in(8)) {
        future = pool->submit(std::move(task), Priority{1});
      } else {
        future = executor.submit(std::move(task));
      }
      if (one_in(4)) this_thread::yield();
      if (cancels && one_in(3)) future.cancel();
      return future;
    });
  }
}

bool decide_to_cancel(Trial& trial) {
  const bool cancels = one_in(2);
  if (cancels) trial.allow(kCancels);
  return cancels;
}

void shut_down_somehow(ExecutorService& executor, bool cancels) {
  if (!cancels) {
    executor.shutdown();
  } else if (one_in(2)) {
    executor.shutdown_within(short_time());
  } else {
    for (Job& job : executor.shutdown_now()) {
      if (one_in(2)) job();
    }
  }
}

long sum_below(long first, long last) {
  if (last - first == 1) {
    if (one_in(32)) maybe_pause();
    return first;
  }
  const long middle = (first + last) / 2;
  auto lower = fork([=] { return sum_below(first, middle); });
  const long upper = sum_below(middle, last);
  return lower.join() + upper;
}

}  // namespace

void lasting_executor(Trial& trial) { submit_tasks(trial, any_executor(trial), decide_to_cancel(trial)); }

void short_lived_executor(Trial& trial) {
  const bool cancels = decide_to_cancel(trial);
  const bool races_shutdown = one_in(2);
  if (races_shutdown) trial.allow(kOverfills);
  if (trial.has_shortage()) trial.allow(kCancels);  // during unwinding, the executor's destructor cancels its tasks
  const std::unique_ptr<ExecutorService> executor = random_executor(trial);

  VirtualThread second_submitter = trial.start([&] { submit_tasks(trial, *executor, cancels); });
  submit_tasks(trial, *executor, cancels);
  if (auto* pool = dynamic_cast<ThreadPool*>(executor.get()); pool != nullptr && one_in(4)) pool->resize(2, 2);
  if (races_shutdown) shut_down_somehow(*executor, cancels);
  second_submitter.join();

  if (cancels && one_in(3)) throw PlannedFailure();
  executor->close();
  const ExecutorStats stats = executor->stats();
  trial.expect(executor->is_terminated() && stats.threads + stats.active + stats.queued == 0,
               "a closed executor has no thread and no task");
}

void scheduled_tasks(Trial& trial) {
  const bool cancels = decide_to_cancel(trial);
  for (int count = 0; count < 4; ++count) {
    trial.submit(trial.task(random_work), [&](Task task) {
      Future<int> future = one_in(2)
                               ? trial.world.scheduled.schedule(std::move(task), short_time())
                               : supply_async(std::move(task), delayed_executor(short_time(), any_executor(trial)));
      maybe_pause();
      if (cancels && one_in(2)) future.cancel();
      return future;
    });
  }

  // The captured task is never called. Its record shows that the callable is destroyed once the series is cancelled.
  auto periodic = [&trial, task = trial.task([] {}), is_running = std::make_shared<std::atomic<bool>>()] {
    trial.expect(!is_running->exchange(true), "runs of one task do not overlap");
    this_thread::yield();
    *is_running = false;
  };
  const Future<void> series =
      trial.world.scheduled.schedule_at_fixed_rate(std::move(periodic), short_time(), std::chrono::microseconds(100));
  this_thread::sleep_for(short_time());
  series.cancel();
}

void batch(Trial& trial) {
  std::vector<Task> tasks;
  std::array<Record*, 4> records{};
  for (Record*& record : records) record = &tasks.emplace_back(trial.task(random_work)).record();

  ExecutorService& executor = any_executor(trial);
  const Duration limit = one_in(2) ? short_time() : Duration::forever();
  if (limit != Duration::forever()) trial.allow(kTimesOut);
  trial.attempt([&] {
    if (one_in(2)) {
      trial.expect(executor.invoke_any(std::move(tasks), limit) == Task::kAnswer, "invoke_any gives a task's value");
    } else {
      std::vector<Future<int>> futures = executor.invoke_all(std::move(tasks), limit);
      for (std::size_t index = 0; index < records.size(); ++index) records[index]->future = std::move(futures[index]);
    }
  });
  for (const Record* record : records) {
    trial.expect(record->runs == 0 || record->ends == 1, "a batch waits for the tasks that have begun");
  }
}

void fork_and_join(Trial& trial) {
  const auto compute = [&trial] {
    trial.expect(sum_below(0, 64) == 64 * 63 / 2, "each fork is joined with its value");
    std::array<std::atomic<int>, 48> visits{};
    parallel_for(visits, [](std::atomic<int>& count) { ++count; });
    trial.expect(std::ranges::all_of(visits, [](int count) { return count == 1; }), "parallel_for visits each once");
  };
  if (one_in(3)) {
    compute();
  } else {
    trial.submit(trial.task(compute), [&](Task task) { return trial.world.stealing.submit(std::move(task)); });
  }
}

}  // namespace bobbin::soak
