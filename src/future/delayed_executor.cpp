#include <memory>
#include <tuple>
#include <utility>

#include <bobbin/future/delay.hpp>

#include "future/one_shot.hpp"

namespace bobbin {
namespace detail {
namespace {

// A queue of one job. It is deleted by its timer's follow-up, or by the canceller who withdraws the timer.
class DelayedJob final : public OneShot, public JobQueue {
 public:
  explicit DelayedJob(Executor target) noexcept : target_(std::move(target)) {}

  /// Returns whether it has taken the job, which it does not if that is cancelled.
  bool hold(Job& job, Deadline deadline) {
    const LockGuard guard(lock_);
    if (!node_of(job).enter(*this)) return false;
    arm(deadline);
    job_ = release_node(job);
    return true;
  }

 private:
  bool withdraw(JobNode& /*job*/) noexcept override {
    {
      const LockGuard guard(lock_);
      if (job_ == nullptr || !try_withdraw()) return false;
    }
    delete this;
    return true;
  }

  void run() noexcept override {
    Job job = job_owning(take_job());
    node_of(job).leave();
    const Executor target = std::move(target_);
    delete this;
    execute_or_fail(target, std::move(job));
  }

  JobNode* take_job() noexcept {
    const LockGuard guard(lock_);
    return std::exchange(job_, nullptr);
  }

  Executor target_;
  Lock lock_;
  JobNode* job_ BOBBIN_GUARDED_BY(lock_) = nullptr;
};

class DelayedExecutor final : public ExecutorCore {
 public:
  DelayedExecutor(Duration delay, Executor target) noexcept : delay_(delay), target_(std::move(target)) {}

  void accept(Job& job) override {
    auto delayed = std::make_unique<DelayedJob>(target_);
    try {
      if (delayed->hold(job, deadline_after(delay_))) std::ignore = delayed.release();
    } catch (...) {
      node_of(job).leave();
      throw;
    }
    job = {};
  }

 private:
  Duration delay_;
  Executor target_;
};

}  // namespace
}  // namespace detail

Executor delayed_executor(Duration delay, Executor target) {
  return Executor(std::make_shared<detail::DelayedExecutor>(delay, std::move(target)));
}

}  // namespace bobbin
