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

/// Where submitters leave a batch of jobs for a JobLine, without meeting the workers. It is empty while it is closed.
/// Whoever opens or pours it holds the executor's lock.
class JobIntake {
 public:
  enum class Close : std::uint8_t { kNo, kIfEmpty, kYes };

  [[nodiscard]] bool is_open() const noexcept { return is_open_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

  void open() noexcept {
    const LockGuard guard(lock_);
    is_open_.store(true, std::memory_order_relaxed);
  }

  /// Takes `job` and has it enter `queue`. Returns false if it is closed or full, or the job is cancelled.
  [[nodiscard]] bool try_add(JobNode& job, JobQueue& queue) noexcept {
    const LockGuard guard(lock_);
    const std::size_t count = size();
    if (!is_open() || count == kBatch || !job.enter(queue)) return false;
    jobs_[count] = &job;
    size_.store(count + 1, std::memory_order_relaxed);
    return true;
  }

  /// Returns how many jobs it has appended to `line`.
  std::size_t pour_into(IntrusiveList<JobNode>& line, Close close) noexcept {
    const LockGuard guard(lock_);
    const std::size_t count = size();
    for (JobNode* job : std::span(jobs_).first(count)) line.push_back(*job);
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
  static constexpr std::size_t kBatch = 128;

  // The atomics are relaxed: `is_open_` is written under both locks, and the size under this one.
  alignas(kCacheLine) std::atomic<bool> is_open_{false};
  alignas(kCacheLine) Lock lock_;
  std::atomic<std::size_t> size_{0};
  std::array<JobNode*, kBatch> jobs_ BOBBIN_GUARDED_BY(lock_){};
};

}  // namespace bobbin::detail
