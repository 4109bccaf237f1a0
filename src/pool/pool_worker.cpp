#include <chrono>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "pool/pool_core.hpp"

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

bool PoolCore::serve(Worker& worker) noexcept {
  while (worker.step != Worker::Step::kExit) {
    if (is_thread_exiting()) return false;
    if (worker.step == Worker::Step::kRun) {
      run_job(worker);
    } else if (worker.step == Worker::Step::kIdle) {
      await_job(worker);
    } else if (worker.step == Worker::Step::kShed) {
      const std::chrono::duration<double, std::milli> limit = max_queue_delay_->nanoseconds();
      const auto text = [&] { return rejection_text(fmt::format("it had queued for more than {} ms", limit.count())); };
      drop_job(worker, Job(worker.job), make_rejection(text));
    } else {
      const LockGuard guard(lock_);
      --looking_;
      choose_step(worker);
    }
  }
  return true;
}

void PoolCore::on_free(Runner& runner) noexcept { choose_step(static_cast<Worker&>(runner)); }

bool PoolCore::has_surplus() const noexcept { return allows_core_timeout_ || counts_.threads > core_size_; }

void PoolCore::choose_step(Worker& worker) noexcept {
  announce_room();
  const bool is_unwanted = counts_.threads > max_size_;
  if (JobNode* job = is_unwanted ? nullptr : pop_job()) {
    assign(worker, *job);
    const bool is_stale = max_queue_delay_ && now() - job->queued_at > max_queue_delay_->nanoseconds();
    worker.step = is_stale ? Worker::Step::kShed : Worker::Step::kRun;
  } else if (is_unwanted || is_shutdown() || (has_surplus() && keep_alive_ == Duration())) {
    retire();
    worker.step = Worker::Step::kExit;
  } else {
    worker.idle_until = has_surplus() ? deadline_after(keep_alive_) : kNever;
    worker.called.emplace();
    idle_.push_front(worker);
    worker.step = Worker::Step::kIdle;
  }
}

void PoolCore::run_job(Worker& worker) noexcept {
  Job job(worker.job);
  std::exception_ptr veto;
  try {
    if (hooks_.before_task) hooks_.before_task();
  } catch (...) {
    veto = caught_failure();
  }
  if (veto) {
    drop_job(worker, std::move(job), veto);
  } else {
    run(worker, job, worker.runs);
  }
}

// The job stays assigned until its stages have run, so that shutdown_now() can stop them.
void PoolCore::drop_job(Worker& worker, Job job, const std::exception_ptr& why) noexcept {
  const bool is_shed = worker.step == Worker::Step::kShed;
  {
    const LockGuard guard(lock_);
    if (is_shed) {
      ++counts_.rejected;
    } else {
      ++completed_;
      ++counts_.failed;
    }
  }
  if (is_shed) report_rejection("it had queued for too long");
  job.abandon(why, is_shed ? IfUnread::kKeepQuiet : IfUnread::kReport);
  const LockGuard guard(lock_);
  unassign(worker);
  choose_step(worker);
}

void PoolCore::await_job(Worker& worker) noexcept {
  const Wait wait{.reason = WaitReason::kTask, .object = this, .deadline = worker.idle_until};
  if (worker.called->wait(wait) != WaitResult::kSignalled) {
    const LockGuard guard(lock_);
    worker.idle_until = kNever;
    if (idle_.contains(worker) && has_surplus()) {
      idle_.remove(worker);
      retire();
      worker.step = Worker::Step::kExit;
    }
    return;
  }
  worker.step = worker.job != nullptr ? Worker::Step::kRun : Worker::Step::kLook;
}

void PoolCore::after_task(const JobEnd& end) noexcept { call_hook(hooks_.after_task, end.error); }

void PoolCore::on_termination() noexcept { call_hook(hooks_.terminated); }

}  // namespace bobbin::detail
