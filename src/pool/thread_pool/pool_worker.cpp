#include <chrono>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "pool/thread_pool/pool_core.hpp"

namespace bobbin::detail {
namespace {

template <class Hook, class... Arguments>
void call_hook(const Hook& hook, const Arguments&... arguments) noexcept {
  if (!hook) return;
  const StopShield shield;
  try {
    hook(arguments...);
  } catch (...) {
    report_uncaught(caught_failure());
  }
}

}  // namespace

bool PoolCore::serve(PoolWorker& worker) noexcept {
  while (worker.step != PoolWorker::Step::kExit) {
    if (is_thread_exiting()) return false;
    if (worker.step == PoolWorker::Step::kRun) {
      run_job(worker);
    } else if (worker.step == PoolWorker::Step::kIdle) {
      sleep(worker);
    } else if (worker.step == PoolWorker::Step::kShed) {
      const std::chrono::duration<double, std::milli> limit = info_.max_queue_delay->nanoseconds();
      const auto text = [&] {
        return rejection_text(name(), fmt::format("it had queued for more than {} ms", limit.count()));
      };
      drop_job(worker, job_owning(worker.job), make_rejection(text));
    } else {
      const LockGuard guard(lock_);
      --searching_;
      if (std::exchange(worker.is_woken_in_turn, false)) --woken_in_turn_;
      choose_step(worker);
    }
  }
  return true;
}

bool PoolCore::may_time_out() const noexcept { return allows_core_timeout_ || workers_.size > info_.core_size; }

// For a worker that has no job and is not idle.
void PoolCore::choose_step(PoolWorker& worker) noexcept {
  announce_room();
  const bool is_over_maximum = workers_.size > info_.max_size;
  if (JobNode* job = is_over_maximum ? nullptr : take_job(worker)) {
    assign(worker, *job);
    while (PoolWorker* next = claim_next_in_turn()) next->wake();
    const bool is_stale = info_.max_queue_delay && now() - job->queued_at > info_.max_queue_delay->nanoseconds();
    worker.step = is_stale ? PoolWorker::Step::kShed : PoolWorker::Step::kRun;
  } else if (is_over_maximum || (is_shutdown() && queue_.delayed().empty()) ||
             (may_time_out() && keep_alive_ == Duration())) {
    --workers_.size;
    worker.step = PoolWorker::Step::kExit;
  } else {
    worker.idle_until = may_time_out() ? deadline_after(keep_alive_) : kNever;
    if (!queue_.delayed().empty() && leader_ == nullptr) {
      leader_ = &worker;
      worker.idle_until = queue_.delayed().next_due();
    }
    idle_.add(worker);
    worker.step = PoolWorker::Step::kIdle;
  }
}

JobNode* PoolCore::take_job(PoolWorker& worker) noexcept {
  DelayQueue& delayed = queue_.delayed();
  if (delayed.empty()) return queue_.pop();
  worker.taken_at = now();
  if (delayed.next_due() > worker.taken_at) return nullptr;
  worker.entry = delayed.pop();
  update_leader();
  return worker.entry.mapped().job;
}

// After pthread_exit() the worker must not go idle, since it runs the user's destructors and thread factory before it
// could answer a wake-up. The thread that replaces it starts with a search.
void PoolCore::leave_job(PoolWorker& worker) noexcept {
  unassign(worker);
  if (is_thread_exiting()) [[unlikely]] {
    ++searching_;
    worker.step = PoolWorker::Step::kSearch;
  } else {
    choose_step(worker);
  }
}

// The worker becomes free before the future settles, if it can. Otherwise a caller that gets the result and submits the
// next task at once could find the pool full, or make it start another thread.
void PoolCore::run_job(PoolWorker& worker) noexcept {
  Job job = job_owning(worker.job);
  std::exception_ptr hook_failure;
  try {
    if (hooks_.before_task) hooks_.before_task();
  } catch (...) {
    hook_failure = caught_failure();
  }
  if (hook_failure) {
    drop_job(worker, std::move(job), std::move(hook_failure));
    return;
  }
  bool is_free = false;
  const bool is_periodic = run_timed(job, worker.runs, [&](const JobEnd& end) {
    call_hook(hooks_.after_task, end.error);
    is_free = !end.has_work_left;
    const LockGuard guard(lock_);
    counts_.count_end(end.outcome);
    if (is_free) leave_job(worker);
  });
  if (is_free) return;
  if (is_periodic) {
    {
      const LockGuard guard(lock_);
      if (try_repeat(worker, job)) {
        leave_job(worker);
        update_leader();
        return;
      }
    }
    if (is_shutdown()) node_of(job).drop_cause = StopCause::kShutdown;
    node_of(job).drop(nullptr, IfUnread::kKeepQuiet);  // while it is assigned, as in drop_job()
  }
  destroy_job(worker, job);
  const LockGuard guard(lock_);
  leave_job(worker);
}

// The job stays assigned until its stages have run, so that shutdown_now() can stop them.
void PoolCore::drop_job(PoolWorker& worker, Job job, std::exception_ptr why) noexcept {
  const bool is_shed = worker.step == PoolWorker::Step::kShed;
  {
    const LockGuard guard(lock_);
    if (is_shed) {
      ++counts_.rejected;
    } else {
      counts_.count_end(JobOutcome::kFailed);
    }
  }
  if (is_shed) report_rejection(name(), "it had queued for too long");
  node_of(job).drop(std::exchange(why, nullptr), is_shed ? IfUnread::kKeepQuiet : IfUnread::kReport);
  destroy_job(worker, job);
  const LockGuard guard(lock_);
  leave_job(worker);
}

void PoolCore::sleep(PoolWorker& worker) noexcept {
  const auto try_leave = [&] {
    const LockGuard guard(lock_);
    const bool is_leader = leader_ == &worker;
    if ((!is_leader && !may_time_out()) || !idle_.try_remove(worker)) return false;
    if (is_leader) {
      leader_ = nullptr;
      ++searching_;
    } else {
      --workers_.size;
    }
    worker.step = is_leader ? PoolWorker::Step::kSearch : PoolWorker::Step::kExit;
    return true;
  };
  if (worker.sleep({.reason = WaitReason::kTask, .object = this, .deadline = worker.idle_until}, try_leave)) {
    worker.step = worker.job != nullptr ? PoolWorker::Step::kRun : PoolWorker::Step::kSearch;
  }
}

void PoolCore::on_termination() noexcept { call_hook(hooks_.terminated); }

}  // namespace bobbin::detail
