// A ThreadPool of a fixed size whose jobs are in its delay queue. This adds recurrence, and what a shutdown cancels.

#include <bobbin/pool/scheduled_thread_pool.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "pool/thread_pool/pool_core.hpp"

namespace bobbin {
namespace detail {
namespace {

Deadline next_due(Recurrence recurrence, Deadline last_due, Deadline last_start) noexcept {
  if (recurrence.kind == Recurrence::Kind::kFixedDelay) return deadline_after(recurrence.period);
  if (recurrence.missed_runs == MissedRuns::kCoalesce && last_start > last_due) {
    last_due = last_start - ((last_start - last_due) % recurrence.period.nanoseconds());
  }
  return deadline_after(recurrence.period, last_due);
}

ThreadPoolOptions as_pool_options(ScheduledThreadPoolOptions& options) {
  require(options.threads >= 1 && options.threads <= INT32_MAX,
          "ScheduledThreadPoolOptions::threads must be from 1 to 2^31 - 1");
  return {.name = std::move(options.name),
          .core_size = options.threads,
          .thread_factory = std::move(options.thread_factory),
          .growth = Growth::kBeforeQueueing};
}

class ScheduledCore final : public PoolCore {
 public:
  explicit ScheduledCore(ScheduledThreadPoolOptions options)
      : PoolCore(as_pool_options(options), ExecutorKind::kScheduled),
        delayed_tasks_(options.delayed_tasks),
        periodic_tasks_(options.periodic_tasks) {}

  void accept(Job& job) override { schedule(job, {}, {}); }

  void schedule(Job& job, Duration delay, Recurrence recurrence) {
    throw_if_forked_child();
    const Deadline due = deadline_after(delay);
    DelayQueue::Entry entry = DelayQueue::make_entry(node_of(job), recurrence);
    std::string thread_failure;
    try {
      static_cast<void>(!is_shutdown() && start_core_thread());
    } catch (...) {
      thread_failure = describe(std::current_exception());
    }
    if (std::optional<Refusal> refusal = try_schedule(job, std::move(entry), due)) {
      refusal->thread_failure = std::move(thread_failure);
      apply_policy(job, std::move(*refusal));
    }
    job = {};  // if it was cancelled already
  }

  void set_at_shutdown(AtShutdown delayed_tasks, AtShutdown periodic_tasks) noexcept {
    {
      const LockGuard guard(lock_);
      delayed_tasks_ = delayed_tasks;
      periodic_tasks_ = periodic_tasks;
    }
    if (is_shutdown()) on_shutdown();
  }

 private:
  std::optional<Refusal> try_schedule(Job& job, DelayQueue::Entry entry, Deadline due) noexcept {
    const LockGuard guard(lock_);
    if (is_shutdown()) return refuse(Refusal::Cause::kShutDown, active_, workers_.size);
    if (workers_.size == 0) return refuse(Refusal::Cause::kNoThread, 0, 0);
    enqueue_delayed(job, std::move(entry), due);
    update_leader();
    return std::nullopt;
  }

  // Leaves a job that is cancelled already with the caller.
  void enqueue_delayed(Job& job, DelayQueue::Entry entry, Deadline due) noexcept BOBBIN_REQUIRES(lock_) {
    ++counts_.submitted;
    if (node_of(job).enter(*this)) {
      release_node(job);
      queue_.delayed().push(std::move(entry), due);
    } else {
      ++counts_.cancelled;
    }
  }

  // A periodic job that another pool's shutdown_now() returned can come back through execute(), with no period.
  bool try_repeat(PoolWorker& worker, Job& job) noexcept override BOBBIN_REQUIRES(lock_) {
    const Recurrence recurrence = worker.entry.mapped().recurrence;
    if (recurrence.kind == Recurrence::Kind::kOnce) return false;
    if (state_ == State::kStopping || (is_shutdown() && cancels(periodic_tasks_))) return false;
    const Deadline due = next_due(recurrence, worker.entry.key().first, worker.taken_at);
    enqueue_delayed(job, std::move(worker.entry), due);
    return true;
  }

  // Destroying a job runs user code, so they are taken one by one, and each is destroyed outside the lock.
  void on_shutdown() noexcept override {
    for (DelayQueue::Key from{Deadline::min(), 0}; take_next_to_cancel(from);) {
    }
    PoolCore::on_shutdown();
  }

  Job take_next_to_cancel(DelayQueue::Key& from) noexcept {
    const LockGuard guard(lock_);
    const auto& jobs = queue_.delayed().jobs();
    for (auto each = jobs.lower_bound(from); each != jobs.end(); ++each) {
      const auto [job, recurrence] = each->second;
      const bool is_periodic = recurrence.kind != Recurrence::Kind::kOnce;
      if (is_periodic ? !cancels(periodic_tasks_) : !cancels(delayed_tasks_) || each->first.first <= now()) continue;
      from = each->first;
      queue_.delayed().remove(*job);
      job->drop_cause = StopCause::kShutdown;
      ++counts_.cancelled;
      return job_owning(job);
    }
    return {};
  }

  [[nodiscard]] bool cancels(AtShutdown choice) const noexcept {
    return choice == AtShutdown::kCancel || is_in_destructor_;
  }

  AtShutdown delayed_tasks_ BOBBIN_GUARDED_BY(lock_);
  AtShutdown periodic_tasks_ BOBBIN_GUARDED_BY(lock_);
};

}  // namespace
}  // namespace detail

using detail::ScheduledCore;

ScheduledThreadPool::ScheduledThreadPool(ScheduledThreadPoolOptions options)
    : ExecutorService(std::make_shared<ScheduledCore>(std::move(options))) {}

void ScheduledThreadPool::add_job(Job& job, Duration delay, detail::Recurrence recurrence) {
  detail::require(recurrence.kind == detail::Recurrence::Kind::kOnce || recurrence.period > Duration(),
                  "ScheduledThreadPool: the period or delay between runs must be above zero");
  static_cast<ScheduledCore&>(core()).schedule(job, delay, recurrence);
}

void ScheduledThreadPool::set_at_shutdown(AtShutdown delayed_tasks, AtShutdown periodic_tasks) {
  const auto kept = core().shared_from_this();
  static_cast<ScheduledCore&>(*kept).set_at_shutdown(delayed_tasks, periodic_tasks);
}

ScheduledThreadPool scheduled_thread_pool(std::size_t threads) { return ScheduledThreadPool({.threads = threads}); }

}  // namespace bobbin
