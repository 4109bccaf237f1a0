#include "pool/scheduled_core.hpp"

#include <bobbin/base/errors.hpp>

#include "base/caught_failure.hpp"
#include "base/failure.hpp"
#include "base/fork_guard.hpp"

namespace bobbin::detail {
namespace {

Deadline next_due(Recurrence recurrence, Deadline last_due, Deadline last_start) noexcept {
  if (recurrence.kind == Recurrence::Kind::kFixedDelay) return deadline_after(recurrence.period);
  if (recurrence.missed_runs == MissedRuns::kCoalesce && last_start > last_due) {
    last_due = last_start - ((last_start - last_due) % recurrence.period.nanoseconds());
  }
  return deadline_after(recurrence.period, last_due);
}

}  // namespace

ScheduledCore::ScheduledCore(ScheduledThreadPoolOptions options)
    : ServiceCore(std::move(options.name), "pool", std::move(options.thread_factory)),
      delayed_tasks_(options.delayed_tasks),
      periodic_tasks_(options.periodic_tasks),
      size_(options.threads) {
  require(size_ >= 1 && size_ <= INT32_MAX, "ScheduledThreadPoolOptions::threads must be from 1 to 2^31 - 1");
}

void ScheduledCore::fill_in(ExecutorProfile& profile) const noexcept {
  profile.kind = ExecutorKind::kScheduled;
  profile.core_size = profile.max_size = size_;
}

void ScheduledCore::schedule(Job& job, Duration delay, Recurrence recurrence) {
  throw_if_forked_child();
  const Deadline due = deadline_after(delay);
  Timetable spare{{Turn(), Booking{&job.node(), recurrence}}};
  const std::string failure = add_worker();
  try {
    const LockGuard guard(lock_);
    if (is_shutdown()) throw_rejected("it is shut down", counts_.threads);
    if (counts_.threads == 0) throw_rejected("it cannot start a thread: " + failure, 0);
    book(job, spare.extract(spare.begin()), due);
  } catch (const Rejected&) {
    report_rejection(is_shutdown() ? "it is shut down" : "it cannot start a thread");
    throw;
  }
  job = {};
}

// Returns why it could not, if it should have.
std::string ScheduledCore::add_worker() {
  std::shared_ptr<Runner> runner;
  {
    const LockGuard guard(lock_);
    if (is_shutdown() || counts_.threads == size_) return {};
    runner = std::make_shared<Runner>();
    hire(*runner);
  }
  try {
    start_platform_thread(runner, [this, &own = *runner] { return serve(own); });
    return {};
  } catch (...) {
    {
      const LockGuard guard(lock_);
      retire();
    }
    discharge(*runner);
    fail_stranded_jobs(std::current_exception());
    return describe(std::current_exception());
  }
}

// Leaves a job that is cancelled already with the caller.
void ScheduledCore::book(Job& job, Timetable::node_type slot, Deadline due) noexcept {
  JobNode& node = job.node();
  node.queued_at = due;
  node.tag = ++bookings_;
  node.weight = 1;
  ++counts_.submitted;
  if (!node.enter(*this)) {
    ++counts_.cancelled;
    return;
  }
  slot.key() = {due, job.release()->tag};
  const auto booked = timetable_.insert(std::move(slot)).position;
  if (booked == timetable_.begin()) attend();
}

void ScheduledCore::attend() noexcept {
  if (is_shutdown() && timetable_.empty()) followers_.notify_all();
  if (has_leader_) {
    leader_.notify_all();
  } else if (!timetable_.empty()) {
    followers_.notify_one();
  }
}

JobNode* ScheduledCore::pop_job() noexcept {
  return timetable_.empty() ? nullptr : timetable_.extract(timetable_.begin()).mapped().job;
}

bool ScheduledCore::withdraw(JobNode& job) noexcept {
  const LockGuard guard(lock_);
  const auto found = timetable_.find({job.queued_at, job.tag});
  if (found == timetable_.end()) return false;
  const bool was_first = found == timetable_.begin();
  timetable_.erase(found);
  ++counts_.cancelled;
  if (was_first) attend();
  return true;
}

void ScheduledCore::set_at_shutdown(AtShutdown delayed_tasks, AtShutdown periodic_tasks) noexcept {
  {
    const LockGuard guard(lock_);
    delayed_tasks_ = delayed_tasks;
    periodic_tasks_ = periodic_tasks;
  }
  if (is_shutdown()) on_shutdown();
}

void ScheduledCore::cancel_jobs_not_due() noexcept {
  const LockGuard guard(lock_);
  delayed_tasks_ = periodic_tasks_ = AtShutdown::kCancel;
}

void ScheduledCore::on_shutdown() noexcept {
  for (Turn from{Deadline::min(), 0}; take_unwanted(from);) {
  }
  const LockGuard guard(lock_);
  attend();
}

bool ScheduledCore::is_unwanted(const Timetable::value_type& entry) const noexcept {
  if (entry.second.recurrence.kind != Recurrence::Kind::kOnce) return periodic_tasks_ == AtShutdown::kCancel;
  return delayed_tasks_ == AtShutdown::kCancel && entry.first.first > now();
}

Job ScheduledCore::take_unwanted(Turn& from) noexcept {
  const LockGuard guard(lock_);
  auto entry = timetable_.lower_bound(from);
  while (entry != timetable_.end() && !is_unwanted(*entry)) ++entry;
  if (entry == timetable_.end()) return {};
  from = entry->first;
  entry->second.job->drop_cause = StopCause::kShutdown;
  ++counts_.cancelled;
  return Job(timetable_.extract(entry).mapped().job);
}

bool ScheduledCore::serve(Runner& runner) noexcept {
  for (Sampler runs; !is_thread_exiting();) {
    Timetable::node_type slot = await_due_job(runner);
    if (!slot) return true;
    Job job(slot.mapped().job);
    const Deadline start = now();
    if (!run(runner, job, runs)) continue;
    const Deadline due = next_due(slot.mapped().recurrence, slot.key().first, start);
    if (!try_book_again(job, std::move(slot), due)) end_series(runner, job);
  }
  return false;
}

bool ScheduledCore::try_book_again(Job& job, Timetable::node_type slot, Deadline due) noexcept {
  const LockGuard guard(lock_);
  if (state_ == State::kStopping || (is_shutdown() && periodic_tasks_ == AtShutdown::kCancel)) return false;
  book(job, std::move(slot), due);
  return true;
}

// The runner has the job while its stages run, so that shutdown_now() can stop them. It does not count as active.
void ScheduledCore::end_series(Runner& runner, Job& job) noexcept {
  {
    PendingTokens tokens;
    const LockGuard guard(lock_);
    runner.job = &job.node();
    if (state_ == State::kStopping) job.node().stop_state().request_stop(StopCause::kShutdown, tokens);
  }
  job.node().drop_cause = StopCause::kShutdown;
  job.abandon(nullptr, IfUnread::kKeepQuiet);
  const LockGuard guard(lock_);
  runner.job = nullptr;
}

// Returns nothing once the worker is to end.
ScheduledCore::Timetable::node_type ScheduledCore::await_due_job(Runner& runner) noexcept {
  for (bool leads = false;;) {
    Wait wait{.reason = WaitReason::kTask};
    EventCount::Epoch seen = 0;
    {
      const LockGuard guard(lock_);
      if (std::exchange(leads, false)) has_leader_ = false;
      if (timetable_.empty() && is_shutdown()) {
        retire();
        return {};
      }
      if (!timetable_.empty()) {
        const Deadline due = timetable_.begin()->first.first;
        if (due <= now()) {
          Timetable::node_type slot = timetable_.extract(timetable_.begin());
          assign(runner, *slot.mapped().job);
          attend();
          return slot;
        }
        leads = !std::exchange(has_leader_, true);
        if (leads) wait.deadline = due;
      }
      seen = (leads ? leader_ : followers_).epoch();
    }
    static_cast<void>((leads ? leader_ : followers_).wait(seen, wait));
  }
}

}  // namespace bobbin::detail
