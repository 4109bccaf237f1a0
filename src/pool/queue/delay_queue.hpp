#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include <bobbin/pool/scheduled_thread_pool.hpp>

namespace bobbin::detail {

/// Jobs in order of their due times, and then of arrival. Its executor's lock guards it.
class DelayQueue {
 public:
  using Key = std::pair<Deadline, std::uint64_t>;  // a job keeps its own in `queued_at` and `sequence`
  struct Delayed {
    JobNode* job;
    Recurrence recurrence;
  };

  /// The memory for one job's place. A periodic job reuses it, so that running out of memory cannot end a series.
  using Entry = std::map<Key, Delayed>::node_type;

  [[nodiscard]] static Entry make_entry(JobNode& job, Recurrence recurrence) {
    return std::map<Key, Delayed>{{Key(), Delayed{&job, recurrence}}}.extract(Key());
  }

  [[nodiscard]] bool empty() const noexcept { return jobs_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return jobs_.size(); }
  [[nodiscard]] Deadline next_due() const noexcept { return empty() ? kNever : jobs_.begin()->first.first; }
  [[nodiscard]] const std::map<Key, Delayed>& jobs() const noexcept { return jobs_; }

  void push(Entry entry, Deadline due) noexcept {
    JobNode& job = *entry.mapped().job;
    job.queued_at = due;  // its queue time counts from then
    job.weight = 1;
    job.sequence = ++pushes_;
    entry.key() = {due, job.sequence};
    jobs_.insert(std::move(entry));
  }

  /// The first job, due or not. The queue must have one.
  [[nodiscard]] Entry pop() noexcept { return jobs_.extract(jobs_.begin()); }

  /// Returns whether it was here.
  bool remove(const JobNode& job) noexcept { return jobs_.erase({job.queued_at, job.sequence}) != 0; }

 private:
  std::map<Key, Delayed> jobs_;
  std::uint64_t pushes_ = 0;
};

}  // namespace bobbin::detail
