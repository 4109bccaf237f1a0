#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <bobbin/park/detail/completion.hpp>
#include <bobbin/task/executor.hpp>

#include "park/parker.hpp"
#include "pool/queue/task_queue.hpp"
#include "pool/stats/task_counts.hpp"
#include "pool/stats/timings.hpp"
#include "pool/workers/worker.hpp"
#include "pool/workers/worker_threads.hpp"
#include "trace/registry.hpp"

// The life cycle of every ExecutorService. The state only moves forward:
//
//   running     accepts jobs
//   shut down   refuses new jobs, and runs those that it has; after shutdown()
//   stopping    has dropped its queue and asked its running jobs to stop; after shutdown_now()
//   terminated  is shut down or stopping, and has no job and no worker left
//
// The core owns one lock and the parts that it guards: the queue (queue/), the workers (workers/) and the counts
// (stats/). A derived class decides which thread runs a job: thread_pool/, stealing/, and the per-task executor.
//
// The service, its Executors and its threads share the core, so a task may destroy its own service.

namespace bobbin::detail {

class ServiceCore : public ExecutorCore, public std::enable_shared_from_this<ServiceCore>, protected JobQueue {
 public:
  [[nodiscard]] const std::string& name() const noexcept { return info_.name; }
  [[nodiscard]] bool is_shutdown() const noexcept { return state_.load() != State::kRunning; }
  [[nodiscard]] bool is_terminated() const noexcept { return terminated_.is_set(); }

  /// The common pool is never shut down or destroyed.
  [[nodiscard]] bool is_permanent() const noexcept { return info_.kind == ExecutorKind::kCommon; }

  /// Whether termination would have to wait for the calling thread, which therefore must not wait for termination.
  [[nodiscard]] bool includes_caller() const noexcept;

  // As in ExecutorService.
  void shutdown();
  std::vector<Job> shutdown_now();
  void close();
  [[nodiscard]] virtual WaitResult await_termination(Deadline deadline, OnStop on_stop);
  [[nodiscard]] ExecutorStats stats() const;

  /// shutdown_now(), for a caller that drops the jobs and cannot fail.
  void cancel_everything() noexcept;

  /// close(), except that it cancels delayed jobs, and does not wait for tasks that wait for a caller inside exit().
  void close_in_destructor();

  /// shutdown_now() asks its tasks to stop one by one, so a task can see another end by it before it is asked itself.
  /// This returns once all have been asked.
  static void await_stop_requests() noexcept;

  // For the diagnostics. Whoever lists a core keeps it alive until it is unlisted.
  void list() noexcept;
  void unlist() noexcept;
  static void for_each(FunctionRef<void(ServiceCore&)> visit);
  [[nodiscard]] ExecutorInfo info() const;
  [[nodiscard]] std::vector<WorkerInfo> workers() const;
  void for_each_queued(FunctionRef<void(const JobNode&)> visit) const;  // under the lock

 protected:
  enum class State : std::uint8_t { kRunning, kShutDown, kStopping };

  /// An empty name becomes pool-1, tasks-2 and so on. `factory` is for an executor of platform threads.
  ServiceCore(ExecutorInfo info, std::optional<WorkerThreads::Factory> factory);

  // For an executor that does not keep its workers in `workers_`.
  virtual void for_each_worker(FunctionRef<void(const Worker&)> visit) const BOBBIN_REQUIRES(lock_);
  virtual void add_worker_stats(ExecutorStats& stats) const noexcept BOBBIN_REQUIRES(lock_);

  /// Whether a shut-down executor has nothing left to wait for.
  [[nodiscard]] virtual bool is_drained() const noexcept BOBBIN_REQUIRES(lock_);

  /// Jobs have left the queue without running.
  virtual void on_jobs_removed() noexcept BOBBIN_REQUIRES(lock_) = 0;

  // These are called under no lock. The first wakes whoever has to notice the shutdown.
  virtual void on_shutdown() noexcept = 0;
  virtual void on_termination() noexcept {}

  /// For whoever may have left a shut-down executor drained.
  void try_terminate() noexcept;

  /// For set_executor_label(). It takes a lock.
  [[nodiscard]] const char* make_label() const noexcept;

  void assign(Worker& worker, JobNode& job) noexcept BOBBIN_REQUIRES(lock_) {
    worker.job = &job;
    ++active_;
  }
  void unassign(Worker& worker) noexcept BOBBIN_REQUIRES(lock_) {
    worker.job = nullptr;
    --active_;
  }

  /// For a job that ended with work left, or was dropped. Destroying it may run user code, so its worker has to remain
  /// active meanwhile: a task that was handed to it would wait for that code. The caller then calls unassign().
  void destroy_job(Worker& worker, Job& job) noexcept {
    const Job ended = std::move(job);  // destroyed once the lock has been released
    const LockGuard guard(lock_);
    worker.job = nullptr;
  }

  /// run_task(), with its times added to the histograms.
  template <class OnEnd>
  bool run_timed(const Job& job, Sampler& runs, const OnEnd& before_settling) noexcept {
    const Sample start = timings_.note_start(node_of(job), runs);
    return run_task(name(), job, [&] { timings_.note_end(start); }, before_settling);
  }

  /// Starts a platform thread that calls `serve` and then unregister_worker(). If this throws, the caller does that.
  void start_platform_thread(const std::shared_ptr<Worker>& worker, WorkerThreads::Serve serve);
  void unregister_worker(Worker& worker) noexcept;

  /// A thread could not be started, for `cause`. If the pool has no other, fails the jobs that were queued for it.
  void fail_stranded_jobs(const std::exception_ptr& cause) noexcept;

  ExecutorInfo info_;  // only its sizes change, under the lock
  Timings timings_;
  alignas(kCacheLine) std::atomic<State> state_{State::kRunning};  // written under the lock
  std::atomic<bool> is_in_destructor_{false};

  // The order of these puts all that a worker writes between two jobs on one cache line: the last two counts, the lock,
  // `active_` and the head of the queue. Each further line would have to move between the cores for every job.
  alignas(kCacheLine) WorkerList workers_ BOBBIN_GUARDED_BY(lock_);
  std::uint64_t terminator_ BOBBIN_GUARDED_BY(lock_) = 0;  // the thread that has found it drained
  TaskCounts counts_ BOBBIN_GUARDED_BY(lock_);
  static_assert(sizeof(WorkerList) + sizeof(std::uint64_t) + offsetof(TaskCounts, submitted) == kCacheLine);
  mutable Lock lock_;
  std::size_t active_ BOBBIN_GUARDED_BY(lock_) = 0;  // workers that have a job
  TaskQueue queue_;

 private:
  bool withdraw(JobNode& job) noexcept final;
  void begin_stopping(PendingTokens& tokens) noexcept BOBBIN_REQUIRES(lock_);

  std::optional<WorkerThreads> platform_threads_;
  Completion terminated_;
  Registry<ServiceCore>::Entry listing_;
};

}  // namespace bobbin::detail
