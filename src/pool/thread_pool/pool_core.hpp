#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <bobbin/pool/thread_pool_options.hpp>

#include "park/idle_list.hpp"
#include "pool/service/bounded_core.hpp"

// A ThreadPool. pool_core.cpp admits jobs and sizes the pool, and pool_worker.cpp is a worker's loop.
//
// A worker always has a job, or is idle, or is *searching*: on its way to the queue, having just been started or woken.
// Two invariants keep a job from being left behind:
// - While a worker is idle and the queue has a job, another worker has been woken for it.
// - While the queue has a job, the pool has a worker, if only one that is still being started.
//
// A new job usually goes straight to an idle worker. But once as many workers have jobs as there are CPUs, waking one
// more for each job would cost a context switch each time, though those that are awake could do the work. A fixed pool
// then queues the job, and wakes its idle workers in turn: one for each CPU is on its way to the queue at a time, and
// each that finds a job wakes the next, if jobs are left.
//
// A ScheduledThreadPool is the same pool with its jobs in the delay queue. One idle worker, the *leader*, then sleeps
// only until the first job is due, as in Java. So the pool needs only one timer.

namespace bobbin::detail {

class PoolCore : public BoundedCore {
 public:
  explicit PoolCore(ThreadPoolOptions options, ExecutorKind kind = ExecutorKind::kThreadPool);

  void resize(std::size_t core_size, std::size_t max_size);
  void set_keep_alive(Duration keep_alive);

  /// Starts a worker if there are fewer than the core size, and returns whether it has. Throws if that fails.
  [[nodiscard]] bool start_core_thread(bool only_for_queued_job = false);

 protected:
  struct PoolWorker : Worker, IdleWorker {
    enum class Step : std::uint8_t { kSearch, kRun, kShed, kIdle, kExit };

    Step step = Step::kSearch;      // only its own thread touches it once that runs
    bool is_woken_in_turn = false;  // under the lock
    Deadline idle_until;
    Sampler runs;
    DelayQueue::Entry entry;  // of its job, if that came from the delay queue
    Deadline taken_at;        // likewise
  };

  /// Queues a periodic job for its next run, or returns false if the series is to end.
  [[nodiscard]] virtual bool try_repeat(PoolWorker& /*worker*/, Job& /*job*/) noexcept BOBBIN_REQUIRES(lock_) {
    return false;
  }

  /// For whoever has changed the delay queue: sees that the leader, and no other worker, waits for its first job.
  void update_leader() noexcept BOBBIN_REQUIRES(lock_);

  void on_shutdown() noexcept override;

 private:
  std::optional<Refusal> admit(Job& job) final;
  [[nodiscard]] Refusal refuse_for_lack_of_room(std::string thread_failure) noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool has_unlimited_queue() const noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool only_queues() const noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool wakes_in_turn() const noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] PoolWorker* claim_next_in_turn() noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool needs_new_thread() const noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] std::shared_ptr<PoolWorker> register_worker(JobNode* first_job) BOBBIN_REQUIRES(lock_);
  void start(const std::shared_ptr<PoolWorker>& worker);
  void wake_to_search(PoolWorker& claimed) noexcept BOBBIN_REQUIRES(lock_);
  void wake_everyone() noexcept BOBBIN_REQUIRES(lock_);
  void on_jobs_removed() noexcept final BOBBIN_REQUIRES(lock_);
  void on_termination() noexcept final;

  [[nodiscard]] bool serve(PoolWorker& worker) noexcept;
  void choose_step(PoolWorker& worker) noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] JobNode* take_job(PoolWorker& worker) noexcept BOBBIN_REQUIRES(lock_);
  void leave_job(PoolWorker& worker) noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool may_time_out() const noexcept BOBBIN_REQUIRES(lock_);
  void run_job(PoolWorker& worker) noexcept;
  void drop_job(PoolWorker& worker, Job job, std::exception_ptr why) noexcept;
  void sleep(PoolWorker& worker) noexcept;

  IdleList idle_ BOBBIN_GUARDED_BY(lock_);
  PoolWorker* leader_ BOBBIN_GUARDED_BY(lock_) = nullptr;   // it is in `idle_`
  std::size_t woken_in_turn_ BOBBIN_GUARDED_BY(lock_) = 0;  // searchers that claim_next_in_turn() has returned
  std::size_t searching_ BOBBIN_GUARDED_BY(lock_) = 0;
  Duration keep_alive_ BOBBIN_GUARDED_BY(lock_);
  const bool allows_core_timeout_;
  const PoolHooks hooks_;
  const std::size_t cpus_;
};

}  // namespace bobbin::detail
