#pragma once

#include <bobbin/task/detail/job_node.hpp>

#include "base/platform.hpp"
#include "pool/live_histogram.hpp"
#include "pool/sampler.hpp"

namespace bobbin::detail {

/// How long an executor's jobs queue and run. Thread-safe.
class Timings {
 public:
  void note_arrival(JobNode& job) noexcept {
    const Sample arrival = arrivals_.next();
    job.queued_at = arrival.time;
    job.weight = static_cast<std::uint8_t>(arrival.weight);
  }

  /// `runs` belongs to the thread where it can, so that slow jobs are all timed however fast they came.
  [[nodiscard]] Sample note_start(const JobNode& job, Sampler& runs) noexcept {
    const Sample start = runs.next();
    if (job.weight != 0) queue_time.add((start.weight != 0 ? start.time : now()) - job.queued_at, job.weight);
    return start;
  }

  void note_end(Sample start) noexcept {
    if (start.weight != 0) run_time.add(now() - start.time, start.weight);
  }

  LiveHistogram queue_time;
  LiveHistogram run_time;

 private:
  alignas(kCacheLine) Sampler arrivals_;
};

}  // namespace bobbin::detail
