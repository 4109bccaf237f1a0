#include "pool/job_line.hpp"

#include <span>

namespace bobbin::detail {

void JobLine::push(JobNode& job) {
  close_intake();
  (job.priority == 0 ? usual_ : unusual_[job.priority]).push_back(job);
  ++size_;
}

JobNode* JobLine::pop_slowly() noexcept {
  if (is_open_.load(std::memory_order_relaxed)) {
    const LockGuard guard(intake_lock_);
    pour();
    if (size_ == 0) is_open_.store(false, std::memory_order_relaxed);
  }
  const bool is_usual = unusual_.empty() || (unusual_.begin()->first < 0 && !usual_.empty());
  JobNode* first = is_usual ? usual_.front() : unusual_.begin()->second.front();
  if (first != nullptr) remove(*first);
  return first;
}

JobNode* JobLine::least_wanted() const noexcept {
  if (unusual_.empty() || (unusual_.rbegin()->first > 0 && !usual_.empty())) return usual_.front();
  return unusual_.rbegin()->second.front();
}

bool JobLine::remove(JobNode& job) noexcept {
  const auto level = unusual_.find(job.priority);
  if (job.priority != 0 && level == unusual_.end()) return false;
  IntrusiveList<JobNode>& jobs = job.priority == 0 ? usual_ : level->second;
  if (!jobs.contains(job)) close_intake();
  if (!jobs.contains(job)) return false;
  jobs.remove(job);
  if (job.priority != 0 && jobs.empty()) unusual_.erase(level);
  --size_;
  return true;
}

void JobLine::open_intake() noexcept {
  if (size_ < kBacklog || !unusual_.empty()) return;
  const LockGuard guard(intake_lock_);
  is_open_.store(true, std::memory_order_relaxed);
}

void JobLine::close_intake() noexcept {
  if (!is_open_.load(std::memory_order_relaxed)) return;
  const LockGuard guard(intake_lock_);
  is_open_.store(false, std::memory_order_relaxed);
  pour();
}

bool JobLine::take_in(JobNode& job, JobQueue& queue) noexcept {
  const LockGuard guard(intake_lock_);
  const std::size_t size = intake_size_.load(std::memory_order_relaxed);
  if (!is_open_.load(std::memory_order_relaxed) || size == kBatch || !job.enter(queue)) return false;
  intake_[size] = &job;
  intake_size_.store(size + 1, std::memory_order_relaxed);
  return true;
}

void JobLine::pour() noexcept {
  const std::size_t count = intake_size_.load(std::memory_order_relaxed);
  for (JobNode* job : std::span(intake_).first(count)) usual_.push_back(*job);
  intake_size_.store(0, std::memory_order_relaxed);
  size_ += count;
  poured_ += count;
}

}  // namespace bobbin::detail
