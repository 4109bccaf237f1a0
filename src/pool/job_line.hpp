#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>

#include <bobbin/base/detail/lock.hpp>
#include <bobbin/task/detail/job_node.hpp>

#include "base/platform.hpp"

namespace bobbin::detail {

/// Jobs in order of priority, highest first, and then of arrival. Jobs of priority 0 cost no allocation.
/// Its executor's lock guards it, except for try_take_in().
///
/// With a backlog, all that admitting a job does is to queue it. The executor can then open the intake, where
/// submitters leave jobs under a lock of its own, and meet the workers once per batch instead of once per job. That
/// halves the cost of a task in a flood. The intake closes as soon as pop() finds nothing.
class JobLine {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_ + intake_size_.load(std::memory_order_relaxed); }

  /// Whether pop() would find nothing, and will not until the next push().
  [[nodiscard]] bool is_exhausted() const noexcept { return size_ == 0 && !is_open_.load(std::memory_order_relaxed); }

  void push(JobNode& job);

  /// The next to run, or null.
  [[nodiscard]] JobNode* pop() noexcept {
    if (usual_.empty() || !unusual_.empty()) [[unlikely]] {
      return pop_slowly();
    }
    --size_;
    JobNode* first = usual_.pop_front();
    if (JobNode* second = usual_.front()) prefetch_for_writing(IntrusiveList<JobNode>::next(*second));
    return first;
  }

  /// The oldest of the lowest priority, or null. Not for a line whose intake is open.
  [[nodiscard]] JobNode* least_wanted() const noexcept;

  /// Returns whether it was here. It is in no other line.
  bool remove(JobNode& job) noexcept;

  /// Does nothing unless there is a backlog, all of priority 0.
  void open_intake() noexcept;
  void close_intake() noexcept;

  /// Queues `job` and has it enter `queue`, or else returns false.
  [[nodiscard]] bool try_take_in(JobNode& job, JobQueue& queue) noexcept {
    return is_open_.load(std::memory_order_relaxed) && job.priority == 0 && take_in(job, queue);
  }

  /// How many jobs have come that way.
  [[nodiscard]] std::uint64_t taken_in() const noexcept {
    return poured_ + intake_size_.load(std::memory_order_relaxed);
  }

 private:
  static constexpr std::size_t kBacklog = 8;
  static constexpr std::size_t kBatch = 128;

  [[nodiscard]] JobNode* pop_slowly() noexcept;
  [[nodiscard]] bool take_in(JobNode& job, JobQueue& queue) noexcept;
  void pour() noexcept BOBBIN_REQUIRES(intake_lock_);

  std::size_t size_ = 0;
  IntrusiveList<JobNode> usual_;
  std::map<int, IntrusiveList<JobNode>, std::greater<>> unusual_;  // none is empty
  std::uint64_t poured_ = 0;

  // The atomics are relaxed: `is_open_` is written under both locks, and the size under the intake's.
  alignas(kCacheLine) std::atomic<bool> is_open_{false};
  alignas(kCacheLine) Lock intake_lock_;
  std::atomic<std::size_t> intake_size_{0};
  std::array<JobNode*, kBatch> intake_ BOBBIN_GUARDED_BY(intake_lock_){};
};

}  // namespace bobbin::detail
