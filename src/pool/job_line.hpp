#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include <bobbin/task/detail/job_node.hpp>

#include "base/platform.hpp"
#include "pool/job_intake.hpp"

namespace bobbin::detail {

/// Jobs in order of priority, highest first, and then of arrival. Jobs of priority 0 cost no allocation.
/// Its executor's lock guards it, except for try_take_in().
///
/// With a backlog, all that admitting a job does is to queue it. The executor can then open the intake, where
/// submitters leave jobs under a lock of its own, and meet the workers once per batch instead of once per job. That
/// halves the cost of a task in a flood. The intake closes as soon as pop() finds nothing.
class JobLine {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_ + intake_->size(); }

  /// Whether pop() would find nothing, and will not until the next push().
  [[nodiscard]] bool is_exhausted() const noexcept { return size_ == 0 && !intake_->is_open(); }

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

  /// In no order.
  void for_each(FunctionRef<void(const JobNode&)> visit) const;

  /// Returns whether it was here. It is in no other line.
  bool remove(JobNode& job) noexcept;

  /// Does nothing unless there is a backlog, all of priority 0.
  void open_intake() noexcept;
  void close_intake() noexcept;

  /// Queues `job` and has it enter `queue`, or else returns false.
  [[nodiscard]] bool try_take_in(JobNode& job, JobQueue& queue) noexcept {
    return intake_->is_open() && job.priority == 0 && intake_->try_add(job, queue);
  }

  /// How many jobs have come that way.
  [[nodiscard]] std::uint64_t taken_in() const noexcept { return poured_ + intake_->size(); }

 private:
  static constexpr std::size_t kBacklog = 8;

  [[nodiscard]] JobNode* pop_slowly() noexcept;
  void pour(JobIntake::Close close) noexcept;

  // pop() writes only the first two, which share a cache line with the executor's lock.
  std::size_t size_ = 0;
  IntrusiveList<JobNode> usual_;
  std::map<int, IntrusiveList<JobNode>, std::greater<>> unusual_;  // none is empty
  std::uint64_t poured_ = 0;
  const std::unique_ptr<JobIntake> intake_ = std::make_unique<JobIntake>();
};

}  // namespace bobbin::detail
