#include <ranges>

#include <bobbin/pool/executor_service.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "base/fork_guard.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {

StopCause Batch::cause() const noexcept {
  const bool has_timed_out = !this_thread::stop_requested() && deadline_ != kNever && deadline_ <= now();
  return has_timed_out ? StopCause::kTimeout : current_stop_cause();
}

// The last are cancelled first. Otherwise stopping a running task would free its worker to start a queued one.
Batch::~Batch() {
  const StopCause why = cause();
  for (Member& member : members_ | std::views::reverse) member.node->cancel(why);
  if (stragglers_ == Stragglers::kAbandon || is_forked_child()) return;
  for (Member& member : members_) member.node->await_stopped_work();
}

// The deadline is a stop request and not a timed wait, so that it also ends a submission that waits under BlockPolicy,
// and a task that the caller runs under CallerRunsPolicy.
bool Batch::in_time(FunctionRef<void()> steps) const {
  const DeadlineScope scope(deadline_);
  for (const Member& member : members_) member.node->limit(this_thread::deadline());
  try {
    steps();
    return true;
  } catch (const Cancelled&) {
    if (!scope->has_timed_out()) throw;
    return false;
  }
}

void Batch::run_all(ExecutorService& service) {
  static_cast<void>(in_time([&] {
    for (Member& member : members_) {
      this_thread::throw_if_stop_requested();
      service.execute(std::move(member.job));
    }
    for (Member& member : members_) member.node->wait_until(kNever);
  }));
}

void Batch::run_until(ExecutorService& service, const FutureBase& goal) {
  const auto steps = [&] {
    for (Member& member : members_) {
      if (goal.state() != FutureState::kPending) break;
      this_thread::throw_if_stop_requested();
      service.execute(std::move(member.job));
    }
    goal.wait();
    if (goal.state() == FutureState::kCancelled) this_thread::throw_if_stop_requested();  // the caller ran the tasks
  };
  try {
    if (!in_time(steps)) throw Timeout("no task of invoke_any succeeded in time");
  } catch (...) {
    node_of(goal).cancel(cause());  // or it would fail, unread, with the failure of an early task
    throw;
  }
}

}  // namespace bobbin::detail
