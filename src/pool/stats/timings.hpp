#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/lock.hpp>
#include <bobbin/pool/executor_stats.hpp>
#include <bobbin/task/detail/job_node.hpp>

#include "base/platform.hpp"
#include "pool/stats/sampler.hpp"

namespace bobbin::detail {

/// How long an executor's jobs queue and run. Thread-safe.
///
/// Each platform thread writes a stripe of its own, up to kStripes of them, and a reader adds those up. A stripe is
/// 4 KiB, so all threads share one until the executor has had about a thousand jobs.
class Timings : Immovable {
 public:
  Timings() noexcept = default;
  ~Timings();

  void note_arrival(JobNode& job) noexcept;

  /// `runs` is the worker's own sampler. With the submitter's, slow jobs that arrived in a burst would go untimed.
  [[nodiscard]] Sample note_start(const JobNode& job, Sampler& runs) noexcept {
    const Sample start = runs.next();
    if (job.weight != 0) add_queue_time(job, start);
    return start;
  }

  void note_end(Sample start) noexcept {
    if (start.weight != 0) add_run_time(start);
  }

  /// The `runs` for a virtual thread, which is too short-lived to have its own.
  [[nodiscard]] Sampler& runs_of_carrier() noexcept;

  void add_to(ExecutorStats& stats) const noexcept;

 private:
  static constexpr std::size_t kStripes = 64;
  static constexpr std::uint32_t kUsesBeforeStriping = 1024;

  struct alignas(kCacheLine) Stripe {
    Sampler arrivals;
    Sampler runs;
    mutable Lock lock;
    Histogram queue_time BOBBIN_GUARDED_BY(lock);
    Histogram run_time BOBBIN_GUARDED_BY(lock);
  };

  void add_queue_time(const JobNode& job, Sample start) noexcept;
  void add_run_time(Sample start) noexcept;
  [[nodiscard]] Stripe& own_stripe() noexcept;
  [[gnu::noinline]] [[nodiscard]] Stripe& find_stripe() noexcept;

  Stripe first_;
  std::atomic<std::uint32_t> uses_of_first_{0};  // relaxed, and not updated atomically: it need not be exact

  // Owned. Each is set once, and releases its construction to whoever loads it.
  alignas(kCacheLine) std::array<std::atomic<Stripe*>, kStripes> stripes_{};
};

}  // namespace bobbin::detail
