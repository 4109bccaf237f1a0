#pragma once

#include <cstddef>
#include <functional>
#include <map>

#include <bobbin/task/detail/job_node.hpp>

namespace bobbin::detail {

/// Jobs in order of priority, highest first, and then of arrival. Jobs of priority 0 cost no allocation.
class JobLine {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  void push(JobNode& job) {
    (job.priority == 0 ? usual_ : unusual_[job.priority]).push_back(job);
    ++size_;
  }

  /// The next to run, or null.
  [[nodiscard]] JobNode* pop() noexcept {
    if (unusual_.empty() || (unusual_.begin()->first < 0 && !usual_.empty())) {
      size_ -= usual_.empty() ? 0 : 1;
      return usual_.pop_front();
    }
    JobNode* first = unusual_.begin()->second.front();
    remove(*first);
    return first;
  }

  /// The oldest of the lowest priority, or null.
  [[nodiscard]] JobNode* least_wanted() const noexcept {
    if (unusual_.empty() || (unusual_.rbegin()->first > 0 && !usual_.empty())) return usual_.front();
    return unusual_.rbegin()->second.front();
  }

  /// Returns whether it was here. It is in no other line.
  bool remove(JobNode& job) noexcept {
    const auto level = unusual_.find(job.priority);
    if (job.priority != 0 && level == unusual_.end()) return false;
    IntrusiveList<JobNode>& jobs = job.priority == 0 ? usual_ : level->second;
    if (!jobs.contains(job)) return false;
    jobs.remove(job);
    if (job.priority != 0 && jobs.empty()) unusual_.erase(level);
    --size_;
    return true;
  }

 private:
  std::size_t size_ = 0;
  IntrusiveList<JobNode> usual_;
  std::map<int, IntrusiveList<JobNode>, std::greater<>> unusual_;  // none is empty
};

}  // namespace bobbin::detail
