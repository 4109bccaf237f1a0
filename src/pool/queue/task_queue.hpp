#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include <bobbin/task/detail/job_node.hpp>

#include "base/platform.hpp"
#include "pool/queue/delay_queue.hpp"
#include "pool/queue/submit_buffer.hpp"

namespace bobbin::detail {

/// An executor's waiting jobs, in order of priority, highest first, and then of arrival. Jobs of priority 0 cost no
/// allocation. A scheduled pool keeps all its jobs in delayed() instead. The executor's lock guards everything but
/// try_buffer().
///
/// While there is a backlog, all that submitting a job does is to queue it. The executor can then open the submit
/// buffer, so that submitters and workers contend for the lock once per batch instead of once per job. That halves the
/// cost of a task in a flood. The buffer closes as soon as pop() finds nothing, since the worker will then go idle, and
/// the next submitter has to take the lock to wake it.
class TaskQueue {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_ + buffer_->size() + delayed_.size(); }

  /// Whether pop() would find nothing, and will not until the next push().
  [[nodiscard]] bool is_exhausted() const noexcept { return size_ == 0 && !buffer_->is_open(); }

  void push(JobNode& job);

  /// The next to run, whether or not it is due. Null if there is none.
  [[nodiscard]] JobNode* pop() noexcept {
    if (fifo_.empty() || !by_priority_.empty()) [[unlikely]] {
      return pop_slowly();
    }
    --size_;
    JobNode* first = fifo_.pop_front();
    if (JobNode* second = fifo_.front()) prefetch_for_writing(IntrusiveList<JobNode>::next(*second));
    return first;
  }

  /// The oldest job of the lowest priority, or null. The submit buffer must be closed.
  [[nodiscard]] JobNode* next_to_evict() const noexcept;

  /// In no order.
  void for_each(FunctionRef<void(const JobNode&)> visit) const;

  /// Returns whether it was here. It is in no other queue.
  bool remove(JobNode& job) noexcept;

  /// Does nothing unless there is a backlog, all of priority 0.
  void open_buffer() noexcept {
    if (size_ >= kBacklog && by_priority_.empty()) buffer_->open();
  }
  void close_buffer() noexcept { drain_buffer(SubmitBuffer::Close::kYes); }

  /// Puts `job` in the submit buffer and has it enter `queue`, or else returns false.
  [[nodiscard]] bool try_buffer(JobNode& job, JobQueue& queue) noexcept {
    return buffer_->is_open() && job.priority == 0 && buffer_->try_add(job, queue);
  }

  /// How many jobs have come that way. The executor has not counted them.
  [[nodiscard]] std::uint64_t count_buffered() const noexcept { return drained_ + buffer_->size(); }

  [[nodiscard]] DelayQueue& delayed() noexcept { return delayed_; }

 private:
  // How many jobs must be queued for the submit buffer to open. With one, a worker would close it again before it had
  // saved any locking. With many, it would seldom open even in a flood: a submitter that takes the lock for each job is
  // hardly faster than the workers, so the queue stays short.
  static constexpr std::size_t kBacklog = 2;

  [[nodiscard]] JobNode* pop_slowly() noexcept;
  void drain_buffer(SubmitBuffer::Close close) noexcept;

  // pop() writes only the first two, which share a cache line with the executor's lock.
  std::size_t size_ = 0;                                               // of the next two together
  IntrusiveList<JobNode> fifo_;                                        // priority 0
  std::map<int, IntrusiveList<JobNode>, std::greater<>> by_priority_;  // the others; no list is empty
  std::uint64_t drained_ = 0;
  DelayQueue delayed_;
  const std::unique_ptr<SubmitBuffer> buffer_ = std::make_unique<SubmitBuffer>();
};

}  // namespace bobbin::detail
