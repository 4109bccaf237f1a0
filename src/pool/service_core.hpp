#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <bobbin/park/detail/completion.hpp>
#include <bobbin/pool/executor_stats.hpp>
#include <bobbin/task/executor.hpp>

#include "base/clock.hpp"
#include "park/parker.hpp"
#include "pool/executor_profile.hpp"
#include "pool/timings.hpp"
#include "pool/worker_threads.hpp"
#include "task/thread_name.hpp"
#include "trace/event_demand.hpp"
#include "trace/registry.hpp"

// What every ExecutorService has: one lock, a state that only moves forward, the threads that work for it, and counts.
// Its threads and its Executors share it with the service, so it outlives them all.
//
// A thread is a Runner from hire() to discharge(). It counts as one of the executor's threads until retire(), which
// comes between, and is active while a job is assigned to it. The executor terminates once it is shut down and has no
// job and no runner.

namespace bobbin::detail {

struct Runner : ListNode<Runner> {
  JobNode* job = nullptr;                   // written under the lock; what shutdown_now() has to stop
  std::atomic<std::uint64_t> thread_id{0};  // relaxed: others only report it
};

class ServiceCore : public ExecutorCore, public std::enable_shared_from_this<ServiceCore>, protected JobQueue {
 public:
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_shutdown() const noexcept { return state_.load() != State::kRunning; }
  [[nodiscard]] bool is_terminated() const noexcept { return terminated_.is_set(); }

  /// Whether termination would have to wait for the calling thread.
  [[nodiscard]] bool includes_caller() const noexcept;

  virtual void shutdown();
  virtual std::vector<Job> shutdown_now();
  virtual void close();

  /// close(), unless the caller is in exit() and the tasks that are left wait for it.
  void close_in_destructor();

  [[nodiscard]] virtual WaitResult await_termination(Deadline deadline, OnStop on_stop);
  [[nodiscard]] virtual ExecutorStats stats() const;

  /// shutdown_now() asks its tasks one by one. For a task that has seen another end by it: returns once all are asked.
  static void await_stop_requests() noexcept;

  /// shutdown_now(), for a caller that drops the jobs and cannot fail.
  void cancel_everything() noexcept;

  /// What an Executor holds.
  [[nodiscard]] virtual std::shared_ptr<ExecutorCore> reference() { return shared_from_this(); }

  /// Has the coming shutdown cancel them.
  virtual void cancel_jobs_not_due() noexcept {}

  // For diagnostics, in service_listing.cpp. Whoever lists it keeps it alive until it is unlisted.
  void list() noexcept;
  void unlist() noexcept;
  [[nodiscard]] ExecutorProfile profile() const;
  [[nodiscard]] std::vector<ExecutorMember> members() const;

  /// The futures of its queued jobs that `is_sought` accepts, which runs under the lock.
  [[nodiscard]] std::vector<const void*> find_queued(FunctionRef<bool(const void*)> is_sought) const;

  /// Visits those that are listed, under a lock that keeps them so.
  static void for_each(FunctionRef<void(ServiceCore&)> visit);

 protected:
  enum class State : std::uint8_t { kRunning, kShutDown, kStopping };

  struct Counts {
    std::size_t threads = 0;  // workers read it between jobs, so it lies apart from what each submitter writes
    alignas(kCacheLine) std::uint64_t submitted = 0;
    std::uint64_t failed = 0;
    std::uint64_t cancelled = 0;
    std::uint64_t rejected = 0;
    std::size_t largest_threads = 0;
  };

  /// An empty `name` becomes `kind`-1, `kind`-2 and so on. `factory` is for an executor of platform threads.
  ServiceCore(std::string name, const char* kind, std::optional<WorkerThreads::Factory> factory);

  /// For set_executor_label(). It takes a lock.
  [[nodiscard]] const char* make_label() const noexcept;

  [[nodiscard]] virtual std::size_t queued() const noexcept BOBBIN_REQUIRES(lock_) = 0;

  virtual void for_each_queued(FunctionRef<void(const JobNode&)> visit) const BOBBIN_REQUIRES(lock_) = 0;

  /// Adds its kind and its limits.
  virtual void fill_in(ExecutorProfile& profile) const noexcept BOBBIN_REQUIRES(lock_) = 0;

  /// What the runner's virtual thread was started with.
  [[nodiscard]] virtual const void* body_of(const Runner& /*runner*/) const noexcept { return nullptr; }

  /// Visits each runner, whose job stays assigned meanwhile.
  virtual void for_each_runner(FunctionRef<void(const Runner&)> visit) const BOBBIN_REQUIRES(lock_);

  /// Jobs that it has accepted without taking the lock, and so has not counted.
  [[nodiscard]] virtual std::uint64_t taken_in() const noexcept BOBBIN_REQUIRES(lock_) { return 0; }

  /// From now on it accepts no job without the lock, until it next queues one under it.
  virtual void close_intake() noexcept BOBBIN_REQUIRES(lock_) {}

  /// Unlinks the next job, due or not. Null if there is none.
  [[nodiscard]] virtual JobNode* pop_job() noexcept BOBBIN_REQUIRES(lock_) = 0;

  /// The runner has finished with its job, and counts as free.
  virtual void on_free(Runner& /*runner*/) noexcept BOBBIN_REQUIRES(lock_) {}

  // These are called under no lock.
  virtual void on_shutdown() noexcept = 0;
  virtual void after_task(const JobEnd& /*end*/) noexcept {}
  virtual void on_termination() noexcept {}

  [[nodiscard]] virtual bool is_drained() const noexcept BOBBIN_REQUIRES(lock_) { return queued() == 0; }

  void hire(Runner& runner) noexcept BOBBIN_REQUIRES(lock_);
  void retire() noexcept BOBBIN_REQUIRES(lock_) { --counts_.threads; }
  void discharge(Runner& runner) noexcept;

  void assign(Runner& runner, JobNode& job) noexcept BOBBIN_REQUIRES(lock_) {
    runner.job = &job;
    ++active_;
  }
  void unassign(Runner& runner) noexcept BOBBIN_REQUIRES(lock_) {
    runner.job = nullptr;
    --active_;
  }

  /// Has a new platform thread call `serve`, and then discharge the runner. If it throws, it does neither.
  void start_platform_thread(const std::shared_ptr<Runner>& runner, WorkerThreads::Serve serve);

  /// Runs `job`, which is assigned to the calling runner, and calls on_free() as early as it can. Returns whether the
  /// job is to be queued again.
  bool run(Runner& runner, Job& job, Sampler& runs) noexcept;

  /// The part of run() that keeps no count. `on_end` is called once, before the job's future settles.
  template <class OnEnd>
  bool run_timed(Job& job, Sampler& runs, const OnEnd& on_end) noexcept {
    const Sample start = timings_.note_start(job.node(), runs);
    const Deadline span_start = is_wanted(EventKind::kTaskSpan) ? real_now() : kNever;
    const NameScope name_of_task(current_context());
    return job.run([&](JobEnd& end) {
      timings_.note_end(start);
      if (span_start != kNever) report_span(end.outcome, span_start);
      on_end(end);
    });
  }

  /// For a job that has been counted as rejected, under no lock.
  void fail_for_want_of_thread(Job& job, const std::exception_ptr& cause) const noexcept;

  /// A thread could not be started, for `cause`. If that leaves none, fails the jobs that counted on it.
  void fail_stranded_jobs(const std::exception_ptr& cause) noexcept;

  void try_terminate() noexcept;

  /// Publishes a task that has been counted as rejected, under no lock. `why` completes "because ...".
  void report_rejection(std::string_view why) const noexcept;

  /// How a Rejected begins.
  [[nodiscard]] std::string rejection_text(std::string_view why) const;

  /// Counts a submission as rejected, and throws a Rejected that says `why` and how busy its `threads` are.
  [[noreturn]] void throw_rejected(std::string_view why, std::size_t threads) BOBBIN_REQUIRES(lock_);

  /// A Rejected with that text, or else the failure to make one for want of memory.
  [[nodiscard]] static std::exception_ptr make_rejection(FunctionRef<std::string()> text) noexcept;

 private:
  void begin_stopping(PendingTokens& tokens) noexcept BOBBIN_REQUIRES(lock_);
  void report_span(JobOutcome outcome, Deadline start) const noexcept;
  void count(JobOutcome outcome) noexcept BOBBIN_REQUIRES(lock_);
  void set_free(Runner& runner) noexcept BOBBIN_REQUIRES(lock_);

  IntrusiveList<Runner> runners_ BOBBIN_GUARDED_BY(lock_);
  std::uint64_t terminator_ BOBBIN_GUARDED_BY(lock_) = 0;  // the thread that has found it finished
  const std::uint64_t id_ = next_virtual_thread_id();
  const bool is_named_;
  const char* const kind_;
  std::string name_;
  std::optional<WorkerThreads> platform_threads_;
  Completion terminated_;
  Registry<ServiceCore>::Entry listing_;

 protected:
  Timings timings_;
  alignas(kCacheLine) std::atomic<State> state_{State::kRunning};  // written under the lock
  alignas(kCacheLine) Counts counts_ BOBBIN_GUARDED_BY(lock_);

  // All that a worker writes between two jobs is on one cache line: these, and the head of the queue, which a derived
  // class declares first.
  alignas(kCacheLine) mutable Lock lock_;
  std::size_t active_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::uint64_t completed_ BOBBIN_GUARDED_BY(lock_) = 0;
};

}  // namespace bobbin::detail
