#pragma once

#include <cstdint>

#include <bobbin/pool/executor_stats.hpp>
#include <bobbin/task/detail/job_node.hpp>

namespace bobbin::detail {

/// The counters of ExecutorStats, which says what each means. Its owner's lock guards it.
struct TaskCounts {
  void count_end(JobOutcome outcome) noexcept {
    ++completed;
    if (outcome == JobOutcome::kFailed) ++failed;
    if (outcome == JobOutcome::kCancelled) ++cancelled;
  }

  void add_to(ExecutorStats& stats) const noexcept {
    stats.submitted += submitted;
    stats.completed += completed;
    stats.failed += failed;
    stats.cancelled += cancelled;
    stats.rejected += rejected;
  }

  std::uint64_t failed = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t rejected = 0;
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;
};

}  // namespace bobbin::detail
