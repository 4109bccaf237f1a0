// Prometheus takes a counter that falls for one that has restarted from zero, and would count the remainder again.

#include "diag/monitor/executor_sums.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <bobbin/base/detail/lock.hpp>

#include "diag/monitor/inventory.hpp"

namespace bobbin::detail {
namespace {

struct LastSums {
  std::vector<ExecutorReport> executors;
  std::map<std::string, ExecutorStats> destroyed;
};

constinit Lock sums_lock;
constinit LastSums* last_sums BOBBIN_GUARDED_BY(sums_lock) = nullptr;  // never destroyed

std::string label_of_executor(const ExecutorInfo& info) {
  return info.is_named ? info.name : std::string(name_of(info.kind));
}

double limit_as_number(std::size_t limit) { return limit == kUnbounded ? HUGE_VAL : static_cast<double>(limit); }

void add_counts(ExecutorStats& sum, const ExecutorStats& stats) {
  sum.submitted += stats.submitted;
  sum.completed += stats.completed;
  sum.failed += stats.failed;
  sum.cancelled += stats.cancelled;
  sum.rejected += stats.rejected;
  sum.queue_time += stats.queue_time;
  sum.run_time += stats.run_time;
}

void add_live(ExecutorSum& sum, const ExecutorReport& executor) {
  add_counts(sum.stats, executor.stats);
  sum.stats.threads += executor.stats.threads;
  sum.stats.largest_threads += executor.stats.largest_threads;
  sum.stats.active += executor.stats.active;
  sum.stats.queued += executor.stats.queued;
  sum.max_size += limit_as_number(executor.info.max_size);
  sum.queue_capacity += limit_as_number(executor.info.queue_capacity);
}

}  // namespace

std::map<std::string, ExecutorSum> sum_executors() {
  const LockGuard guard(sums_lock);
  if (last_sums == nullptr) last_sums = new LastSums;
  LastSums next{.executors = list_executors(), .destroyed = last_sums->destroyed};
  const auto id_of = [](const ExecutorReport& executor) { return executor.info.id; };
  for (const ExecutorReport& earlier : last_sums->executors) {
    if (std::ranges::binary_search(next.executors, id_of(earlier), {}, id_of)) continue;
    add_counts(next.destroyed[label_of_executor(earlier.info)], earlier.stats);
  }

  std::map<std::string, ExecutorSum> sums;
  for (const ExecutorReport& executor : next.executors) add_live(sums[label_of_executor(executor.info)], executor);
  std::erase_if(next.destroyed, [&](const auto& entry) { return !sums.contains(entry.first); });
  for (const auto& [label, stats] : next.destroyed) add_counts(sums.at(label).stats, stats);
  *last_sums = std::move(next);
  return sums;
}

}  // namespace bobbin::detail
