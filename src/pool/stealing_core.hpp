#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include <bobbin/pool/fork.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>

#include "base/index_set.hpp"
#include "pool/crew.hpp"
#include "pool/job_line.hpp"
#include "pool/service_core.hpp"

// A WorkStealingPool. Forks go into their worker's deque. Jobs, and forks that have no deque or find it full, are
// shared under the lock, since jobs are promised to start in order. The crew decides who is awake.
//
// A thief looks only at the deques of `forkers_`. A worker joins those before it pushes a fork, and leaves only with an
// empty deque, when it runs out of work or blocks. So a busy worker writes nothing shared to fork.

namespace bobbin::detail {

class StealingCore : public ServiceCore {
 public:
  explicit StealingCore(WorkStealingPoolOptions options);
  ~StealingCore() override;

  void accept(Job& job) final;
  [[nodiscard]] ExecutorStats stats() const final;
  [[nodiscard]] std::size_t parallelism() const noexcept { return parallelism_; }

  /// For whoever has added work.
  void call_for_help() noexcept {
    if (crew_.needs_help()) [[unlikely]] {
      call_worker();
    }
  }

  void share(ForkNode& fork) noexcept;

  /// Returns false if a worker has taken it.
  [[nodiscard]] bool unshare(ForkNode& fork) noexcept;

  /// For a managed_block() that would leave no worker running and no spare. Throws Rejected if the options say so.
  void refuse_last_thread() const;

  std::atomic<std::size_t> managed_blocks{0};  // in progress; relaxed, since it is only reported

 protected:
  void fill_in(ExecutorProfile& profile) const noexcept override;

  /// In this order, since a worker is awake before it takes work.
  [[nodiscard]] bool is_quiet() const noexcept { return !has_work() && crew_.awake() == 0; }
  virtual void on_worker_idle() noexcept { dismiss_if_done(); }

  /// Once for a job, in the middle of a wait.
  virtual void on_task_blocked(WaitReason /*reason*/) noexcept {}

 private:
  friend class StealingWorker;

  /// One thread's term on a seat.
  struct Hand : Runner {
    Sampler runs;
  };

  [[nodiscard]] std::size_t queued() const noexcept final BOBBIN_REQUIRES(lock_) { return line_.size(); }
  void for_each_queued(FunctionRef<void(const JobNode&)> visit) const final BOBBIN_REQUIRES(lock_) {
    line_.for_each(visit);
  }
  [[nodiscard]] JobNode* pop_job() noexcept final BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool is_drained() const noexcept final BOBBIN_REQUIRES(lock_) { return is_dismissed_; }
  [[nodiscard]] std::uint64_t taken_in() const noexcept final BOBBIN_REQUIRES(lock_) { return line_.taken_in(); }
  [[nodiscard]] std::shared_ptr<ServiceCore> enqueue(Job& job);
  void close_intake() noexcept final BOBBIN_REQUIRES(lock_);
  bool withdraw(JobNode& job) noexcept final;
  void on_free(Runner& runner) noexcept final BOBBIN_REQUIRES(lock_);
  void on_shutdown() noexcept final { dismiss_if_done(); }

  void publish_shared_work() noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool has_work() const noexcept;
  void call_worker() noexcept;  // runs user code only if the pool has no thread, so never on a worker
  void start_worker(Crew::SeatNumber seat);
  void end_term() noexcept;
  void dismiss_if_done() noexcept;

  /// Assigns a job to `hand`, or else returns a fork, if any is shared.
  [[nodiscard]] ForkNode* take_shared(Hand& hand) noexcept;

  JobLine line_;
  IntrusiveList<ForkNode> forks_ BOBBIN_GUARDED_BY(lock_);
  bool is_dismissed_ BOBBIN_GUARDED_BY(lock_) = false;

  alignas(kCacheLine) std::atomic<bool> has_shared_work_{false};  // written under the lock, and only when it changes

  alignas(kCacheLine) const std::size_t parallelism_;
  const OnSaturation on_saturation_;
  std::vector<std::atomic<StealingWorker*>> workers_;  // by seat; owned, and kept until the pool goes
  IndexSet forkers_;
  Crew crew_;
};

[[nodiscard]] StealingCore& common_core();

}  // namespace bobbin::detail
