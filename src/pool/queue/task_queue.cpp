#include "pool/queue/task_queue.hpp"

namespace bobbin::detail {

void TaskQueue::push(JobNode& job) {
  close_buffer();  // or this job would pass those that are in it
  (job.priority == 0 ? fifo_ : by_priority_[job.priority]).push_back(job);
  ++size_;
}

JobNode* TaskQueue::pop_slowly() noexcept {
  if (!delayed_.empty()) return delayed_.pop().mapped().job;
  drain_buffer(size_ == 0 ? SubmitBuffer::Close::kIfEmpty : SubmitBuffer::Close::kNo);
  const bool is_fifo_first = by_priority_.empty() || (by_priority_.begin()->first < 0 && !fifo_.empty());
  JobNode* first = is_fifo_first ? fifo_.front() : by_priority_.begin()->second.front();
  if (first != nullptr) remove(*first);
  return first;
}

JobNode* TaskQueue::next_to_evict() const noexcept {
  if (by_priority_.empty() || (by_priority_.rbegin()->first > 0 && !fifo_.empty())) return fifo_.front();
  return by_priority_.rbegin()->second.front();
}

void TaskQueue::for_each(FunctionRef<void(const JobNode&)> visit) const {
  for (const JobNode& job : fifo_) visit(job);
  for (const auto& [priority, jobs] : by_priority_) {
    for (const JobNode& job : jobs) visit(job);
  }
  for (const auto& [key, delayed] : delayed_.jobs()) visit(*delayed.job);
  buffer_->for_each(visit);
}

bool TaskQueue::remove(JobNode& job) noexcept {
  if (!delayed_.empty()) return delayed_.remove(job);
  const auto level = by_priority_.find(job.priority);
  if (job.priority != 0 && level == by_priority_.end()) return false;
  IntrusiveList<JobNode>& jobs = job.priority == 0 ? fifo_ : level->second;
  if (!jobs.contains(job)) close_buffer();  // it may be in there
  if (!jobs.contains(job)) return false;
  jobs.remove(job);
  if (job.priority != 0 && jobs.empty()) by_priority_.erase(level);
  --size_;
  return true;
}

void TaskQueue::drain_buffer(SubmitBuffer::Close close) noexcept {
  if (!buffer_->is_open()) return;
  const std::size_t count = buffer_->drain_into(fifo_, close);
  size_ += count;
  drained_ += count;
}

}  // namespace bobbin::detail
