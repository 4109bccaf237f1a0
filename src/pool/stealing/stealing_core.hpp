#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include <bobbin/pool/fork.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>

#include "base/index_set.hpp"
#include "pool/service/service_core.hpp"
#include "pool/stealing/worker_slots.hpp"

// A WorkStealingPool. A worker pushes its forks on its own deque, and others steal from there. Submitted jobs go into
// the shared queue under the lock, because they are promised to start in order. Forks are shared under the lock too if
// their deque is full or their thread is no worker. WorkerSlots decides which workers are awake.
//
// A thief looks only at the deques in `forkers_`, so its cost does not grow with the size of the pool. A worker joins
// that set before it pushes a fork. It leaves only with an empty deque, when it runs out of work or blocks, so a busy
// worker writes nothing shared to fork.

namespace bobbin::detail {

class StealingCore : public ServiceCore {
 public:
  explicit StealingCore(WorkStealingPoolOptions options, ExecutorKind kind = ExecutorKind::kWorkStealing);
  ~StealingCore() override;

  void accept(Job& job) final;
  [[nodiscard]] std::size_t parallelism() const noexcept { return info_.core_size; }

  /// For whoever has added work.
  void activate_worker_if_needed() noexcept {
    if (slots_.needs_worker()) [[unlikely]] {
      activate_worker();
    }
  }

  void share(ForkNode& fork) noexcept;

  /// Returns false if a worker has taken it.
  [[nodiscard]] bool unshare(ForkNode& fork) noexcept;

  /// For a managed_block() that would leave no worker running and no spare. Throws Rejected if the options say so.
  void refuse_last_thread() const;

  std::atomic<std::size_t> managed_blocks{0};  // in progress; relaxed, since it is only reported

 protected:
  /// The queues are checked first: a worker is awake before it takes work, so work cannot hide between the two checks.
  [[nodiscard]] bool is_quiescent() const noexcept { return !has_work() && slots_.awake() == 0; }
  virtual void on_worker_idle() noexcept { close_if_done(); }

  /// Once for a job, in the middle of a wait.
  virtual void on_task_blocked(WaitReason /*reason*/) noexcept {}

 private:
  friend class StealingWorker;

  void add_worker_stats(ExecutorStats& stats) const noexcept final BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool is_drained() const noexcept final BOBBIN_REQUIRES(lock_) {
    return is_closed_ && workers_.all.empty();
  }
  void on_jobs_removed() noexcept final BOBBIN_REQUIRES(lock_) { publish_shared_work(); }
  void on_shutdown() noexcept final { close_if_done(); }

  [[nodiscard]] std::shared_ptr<ServiceCore> enqueue(Job& job);
  [[noreturn]] void reject_after_shutdown();
  void publish_shared_work() noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool has_work() const noexcept;
  void activate_worker() noexcept;  // runs user code only if the pool has no thread, so never on a worker
  void start_worker(WorkerSlots::Index slot);
  void close_if_done() noexcept;

  /// Assigns a job to `thread`, or else returns a shared fork, if there is either.
  [[nodiscard]] ForkNode* take_shared(Worker& thread) noexcept;

  /// Runs the job that is assigned to `thread`, and assigns it the next, if it may go on.
  void run_job(Worker& thread, Sampler& runs) noexcept;
  void take_next_job(Worker& thread) noexcept BOBBIN_REQUIRES(lock_);

  IntrusiveList<ForkNode> forks_ BOBBIN_GUARDED_BY(lock_);
  bool is_closed_ BOBBIN_GUARDED_BY(lock_) = false;

  alignas(kCacheLine) std::atomic<bool> has_shared_work_{false};  // written under the lock, and only when it changes

  alignas(kCacheLine) const OnSaturation on_saturation_;
  std::vector<std::atomic<StealingWorker*>> by_slot_;  // owned, and kept until the pool goes
  IndexSet forkers_;
  WorkerSlots slots_;
};

[[nodiscard]] StealingCore& common_core();

}  // namespace bobbin::detail
