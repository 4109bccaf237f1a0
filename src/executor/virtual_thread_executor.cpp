// The per-task executor. Its threads are listed and counted in shards, so that no lock sees every job. They hold no
// reference to the core, which instead holds one to itself until it terminates.
//
// Without a limit no job queues, and nothing takes the executor's lock. With one, `running_` changes under that lock. A
// thread gives up its share of the limit as its job ends, and then starts threads for the queued jobs that now fit. So
// whenever a job is queued below the limit, some thread is on its way to start it.

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <new>
#include <utility>

#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "base/failure.hpp"
#include "executor/task_thread.hpp"
#include "pool/service/bounded_core.hpp"
#include "task/executor_label.hpp"

namespace bobbin {
namespace detail {
namespace {

class PerTaskCore final : public BoundedCore {
 public:
  explicit PerTaskCore(VirtualThreadExecutorOptions options)
      : BoundedCore({.name = std::move(options.name),
                     .kind = ExecutorKind::kPerTask,
                     .max_size = options.max_concurrency,
                     .queue_capacity = options.queue_capacity},
                    std::nullopt, std::move(options.on_rejection), "VirtualThreadExecutorOptions"),
        thread_options_(std::move(options.thread)),
        scheduler_(options.scheduler != nullptr ? &SchedulerCore::of(*options.scheduler) : nullptr) {
    check_stack_size(thread_options_.stack_size, "ThreadOptions");
    require(info_.max_size >= 1, "VirtualThreadExecutorOptions::max_concurrency must be at least 1");
  }

  static std::shared_ptr<ServiceCore> make(VirtualThreadExecutorOptions options) {
    const auto core = std::make_shared<PerTaskCore>(std::move(options));
    return core->self_ = core;
  }

 private:
  struct alignas(kCacheLine) Shard {
    mutable Lock lock;
    IntrusiveList<Worker> threads BOBBIN_GUARDED_BY(lock);
    TaskCounts counts BOBBIN_GUARDED_BY(lock);
  };

  struct Thread final : TaskThread {
    explicit Thread(PerTaskCore& owner) noexcept : core(owner), shard(owner.next_shard()) {}

    void run_job() noexcept override { core.run_job(*this); }
    void fail_job(const std::exception_ptr& failure) noexcept override {
      core.fail_job(*this, failure);
      core.start_queued();
    }
    void finish() noexcept override {
      core.unregister(*this);
      delete this;
    }

    PerTaskCore& core;
    Shard& shard;
  };

  [[nodiscard]] bool has_limit() const noexcept { return info_.max_size != kUnbounded; }

  // Each platform thread goes round the shards from a start of its own. It stays with one for eight thread ids, so that
  // the shard's cache line does not move for every job.
  [[nodiscard]] Shard& next_shard() noexcept {
    const PlatformLocals& locals = platform_locals();
    return shards_[(locals.number + (locals.next_id / 8)) % shards_.size()];
  }

  std::optional<Refusal> admit(Job& job) override {
    std::unique_ptr<Thread> made;
    if (!has_limit()) {
      made = std::make_unique<Thread>(*this);
      if (!try_register_new(*made, node_of(job))) return refuse_for(Refusal::Cause::kShutDown);
    } else {
      const LockGuard guard(lock_);
      if (is_shutdown()) return refuse(Refusal::Cause::kShutDown, running_, running_);
      if (const std::size_t spare = info_.max_size - running_; spare == 0 || queue_.size() > 0) {
        if (!has_room(spare)) return refuse(Refusal::Cause::kFull, running_, running_);
        enqueue(job);
        return std::nullopt;
      }
      made = std::make_unique<Thread>(*this);
      static_cast<void>(try_register_new(*made, node_of(job)));  // the lock keeps a shutdown out
    }
    Thread& thread = *made.release();
    if (const std::exception_ptr failure = thread.start(scheduler_, thread_options_)) return undo(thread, failure);
    release_node(job);
    return std::nullopt;
  }

  Refusal refuse_for(Refusal::Cause cause) noexcept {
    const LockGuard guard(lock_);
    return refuse(cause, running_, running_);
  }

  // Gives the job back to its submitter.
  Refusal undo(Thread& thread, const std::exception_ptr& failure) {
    unassign(thread, [](TaskCounts& counts) { --counts.submitted; });
    Refusal refusal = refuse_for(Refusal::Cause::kNoThread);
    start_queued();
    thread.finish();
    refusal.thread_failure = describe(failure);
    return refusal;
  }

  // The state is read under the shard's lock, so a shutdown either refuses the job or finds its thread listed.
  [[nodiscard]] bool try_register_new(Thread& thread, JobNode& job) noexcept {
    const LockGuard guard(thread.shard.lock);
    if (is_shutdown()) return false;
    ++thread.shard.counts.submitted;
    register_thread(thread, job);
    return true;
  }

  void register_thread(Thread& thread, JobNode& job) noexcept BOBBIN_REQUIRES(thread.shard.lock) {
    thread.job = &job;
    thread.shard.threads.push_back(thread);
    const std::size_t running = ++running_;
    std::size_t most = most_running_.load(std::memory_order_relaxed);
    while (most < running && !most_running_.compare_exchange_weak(most, running, std::memory_order_relaxed)) {
    }
  }

  // Takes the thread's job and its share of the limit away, after `count` has updated its shard's counts.
  template <class Count>
  void unassign(Thread& thread, const Count& count) noexcept {
    {
      const LockGuard guard(thread.shard.lock);
      count(thread.shard.counts);
      thread.job = nullptr;
    }
    if (!has_limit()) {
      --running_;
      return;
    }
    const LockGuard guard(lock_);
    --running_;
    announce_room();
  }

  // Once the shard's lock is released, a shutdown may terminate and free the core. So the state is read under that
  // lock: a shutdown that it does not show has yet to look at this shard, and will itself find the thread gone.
  void unregister(Thread& thread) noexcept {
    std::shared_ptr<ServiceCore> kept;
    {
      const LockGuard guard(thread.shard.lock);
      thread.shard.threads.remove(thread);
      if (thread.shard.threads.empty() && is_shutdown()) kept = shared_from_this();
    }
    if (kept) try_terminate();
  }

  // The thread gives up its share before the future settles, if it can. Otherwise a caller that gets the result and
  // submits the next task at once could find the executor full.
  void run_job(Thread& thread) noexcept {
    set_executor_label(label_);
    const Job job = job_owning(thread.job);
    run_timed(job, timings_.runs_of_carrier(), [&](const JobEnd& end) {
      if (end.has_work_left) {
        const LockGuard guard(thread.shard.lock);
        thread.shard.counts.count_end(end.outcome);
      } else {
        unassign(thread, [&](TaskCounts& counts) { counts.count_end(end.outcome); });
      }
    });
    if (thread.job != nullptr) unassign(thread, [](TaskCounts&) {});
    start_queued();
  }

  void fail_job(Thread& thread, const std::exception_ptr& failure) noexcept {
    Job job = job_owning(thread.job);
    unassign(thread, [](TaskCounts& counts) { ++counts.rejected; });
    fail_without_thread(name(), job, failure);
  }

  void start_queued() noexcept {
    while (has_limit() && start_or_fail_next()) {
    }
  }

  // Returns false if there is no job, or the limit has been reached.
  bool start_or_fail_next() noexcept {
    Thread* thread = nullptr;
    Job job;
    try {
      const LockGuard guard(lock_);
      if (queue_.size() == 0 || running_ == info_.max_size) return false;
      job = job_owning(queue_.pop());
      thread = new Thread(*this);
      const LockGuard shard_guard(thread->shard.lock);
      register_thread(*thread, *release_node(job));
    } catch (const std::bad_alloc&) {
      {
        const LockGuard guard(lock_);
        ++counts_.rejected;
        announce_room();
      }
      fail_without_thread(name(), job, std::current_exception());
      return true;
    }
    if (const std::exception_ptr failure = thread->start(scheduler_, thread_options_)) {
      fail_job(*thread, failure);
      thread->finish();
    }
    return true;
  }

  void for_each_worker(FunctionRef<void(const Worker&)> visit) const override BOBBIN_REQUIRES(lock_) {
    for (const Shard& shard : shards_) {
      const LockGuard guard(shard.lock);
      for (const Worker& thread : shard.threads) visit(thread);
    }
  }

  // `running_` is read first. A job is counted before it lowers that, so if it is 0, the counts are complete.
  void add_worker_stats(ExecutorStats& stats) const noexcept override BOBBIN_REQUIRES(lock_) {
    stats.threads = stats.active = running_;
    stats.largest_threads = std::max(stats.threads, most_running_.load(std::memory_order_relaxed));
    for (const Shard& shard : shards_) {
      const LockGuard guard(shard.lock);
      shard.counts.add_to(stats);
    }
  }

  [[nodiscard]] bool is_drained() const noexcept override BOBBIN_REQUIRES(lock_) {
    return queue_.size() == 0 && std::ranges::all_of(shards_, [](const Shard& shard) {
             const LockGuard guard(shard.lock);
             return shard.threads.empty();
           });
  }

  void on_jobs_removed() noexcept override BOBBIN_REQUIRES(lock_) { announce_room(); }

  void on_shutdown() noexcept override {
    const LockGuard guard(lock_);
    wake_submitters();
  }

  void on_termination() noexcept override { self_.reset(); }  // whoever terminates it has a reference too

  const ThreadOptions thread_options_;
  SchedulerCore* const scheduler_;
  const char* const label_ = make_label();
  std::shared_ptr<ServiceCore> self_;
  alignas(kCacheLine) std::atomic<std::size_t> running_{0};  // threads that have a job
  std::atomic<std::size_t> most_running_{0};                 // relaxed, since it is only reported
  std::array<Shard, 64> shards_{};
};

}  // namespace
}  // namespace detail

VirtualThreadExecutor::VirtualThreadExecutor(VirtualThreadExecutorOptions options)
    : ExecutorService(detail::PerTaskCore::make(std::move(options))) {}

VirtualThreadExecutor virtual_thread_per_task_executor(VirtualThreadExecutorOptions options) {
  return VirtualThreadExecutor(std::move(options));
}

}  // namespace bobbin
