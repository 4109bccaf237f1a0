#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/lock.hpp>
#include <bobbin/task/detail/job_node.hpp>

#include "base/platform.hpp"

namespace bobbin::detail {

/// A batch of jobs on their way into a TaskQueue. It has a lock of its own, so that submitters do not contend with the
/// workers for the executor's lock. It is empty while it is closed. Whoever opens or drains it holds the executor's
/// lock.
class SubmitBuffer {
 public:
  enum class Close : std::uint8_t { kNo, kIfEmpty, kYes };

  [[nodiscard]] bool is_open() const noexcept { return is_open_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

  void open() noexcept {
    const LockGuard guard(lock_);
    is_open_.store(true, std::memory_order_relaxed);
  }

  /// Takes `job` and has it enter `queue`. Returns false if the buffer is closed or full, or the job is cancelled.
  [[nodiscard]] bool try_add(JobNode& job, JobQueue& queue) noexcept {
    const LockGuard guard(lock_);
    const std::size_t count = size();
    if (!is_open() || count == kCapacity || !job.enter(queue)) return false;
    jobs_[count] = &job;
    size_.store(count + 1, std::memory_order_relaxed);
    return true;
  }

  /// Returns how many jobs it has appended to `list`.
  std::size_t drain_into(IntrusiveList<JobNode>& list, Close close) noexcept {
    const LockGuard guard(lock_);
    const std::size_t count = size();
    for (JobNode* job : std::span(jobs_).first(count)) list.push_back(*job);
    size_.store(0, std::memory_order_relaxed);
    if (close == Close::kYes || (close == Close::kIfEmpty && count == 0)) {
      is_open_.store(false, std::memory_order_relaxed);
    }
    return count;
  }

  void for_each(FunctionRef<void(const JobNode&)> visit) {
    const LockGuard guard(lock_);
    for (const JobNode* job : std::span(jobs_).first(size())) visit(*job);
  }

 private:
  static constexpr std::size_t kCapacity = 128;

  // The atomics are relaxed: `is_open_` is written under both locks, and the size under this one.
  alignas(kCacheLine) std::atomic<bool> is_open_{false};
  alignas(kCacheLine) Lock lock_;
  std::atomic<std::size_t> size_{0};
  std::array<JobNode*, kCapacity> jobs_ BOBBIN_GUARDED_BY(lock_){};
};

}  // namespace bobbin::detail
