#include <bobbin/base/errors.hpp>
#include <bobbin/task/job.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "task/pass_to_user.hpp"
#include "task/stop_follower.hpp"
#include "task/task_frame.hpp"

namespace bobbin {
namespace detail {
namespace {

// A call of pass_to_user() that is in progress on this thread.
struct PassedJob : Immovable {
  static constinit thread_local PassedJob* innermost;

  explicit PassedJob(Job& job) noexcept : origin(job), node(&node_of(job)), outer(std::exchange(innermost, this)) {}
  ~PassedJob() { innermost = outer; }

  Job& origin;
  const JobNode* node;
  PassedJob* outer;
};

constinit thread_local PassedJob* PassedJob::innermost = nullptr;

// For the destructor of `job`. Moves it back if pass_to_user() is passing it, and returns whether it did.
bool try_return_to_submitter(Job& job) noexcept {
  PassedJob* passed = PassedJob::innermost;
  while (passed != nullptr && passed->node != &node_of(job)) passed = passed->outer;
  if (passed == nullptr || node_of(job).is_taken()) return false;
  passed->node = nullptr;
  passed->origin = std::move(job);
  return true;
}

}  // namespace
}  // namespace detail

void Job::operator()() noexcept {
  // The task may destroy or reuse the place where this Job is kept.
  const Job job = std::move(*this);
  if (job) job.node_->run([](detail::JobEnd&) {});
}

void Job::drop(const std::exception_ptr& why, detail::IfUnread if_unread) noexcept {
  detail::JobNode* node = std::exchange(node_, nullptr);
  if (node == nullptr) return;
  node->drop(why, if_unread);
  node->release();
}

void Job::reset() noexcept {
  if (!detail::try_return_to_submitter(*this)) drop(nullptr, detail::IfUnread::kKeepQuiet);
}

namespace detail {

void pass_to_user(const std::function<void(Job)>& function, Job& job) {
  const PassedJob passed(job);
  function(std::move(job));
}

// A job that runs inside another task, as under CallerRunsPolicy, stops with that task and shares its deadline.
bool JobNode::run(BeforeSettling before_settling) noexcept {
  if (!take()) {
    JobEnd cancelled;
    before_settling(cancelled);
    return false;
  }
  StopState* const callers_stop = current_context().stop;
  const StopFollower follower(stop_, callers_stop);
  if (callers_stop == nullptr) return perform(before_settling);
  stop_.limit(callers_stop->deadline());
  const bool repeats = perform(before_settling);
  stop_.pass_cut_to(callers_stop);
  return repeats;
}

PlainJob::PlainJob() noexcept : JobNode(own_stop_, Cancellable::kNo), bindings_(current_context().bindings) {}

bool PlainJob::perform(BeforeSettling before_settling) noexcept {
  JobEnd end;
  {
    const TaskFrame frame(current_context(), &own_stop_, bindings_);
    try {
      invoke();
      end.outcome = JobOutcome::kCompleted;
    } catch (const Cancelled&) {
    } catch (...) {
      end.outcome = JobOutcome::kFailed;
      end.error = caught_failure();
      end.has_work_left = true;
    }
    if (end.outcome != JobOutcome::kCompleted) destroy_function();
  }
  if (own_stop_.has_cut()) end = {};
  if (!end.error) bindings_.reset();  // their destructors are user code, which must not run on a worker that is free
  before_settling(end);
  if (end.error && !end.is_read) {
    const BindingScope scope(bindings_);  // the handler can tell which request failed
    report_uncaught(end.error);
  }
  return false;
}

void PlainJob::abandon(const std::exception_ptr& error, IfUnread if_unread) noexcept {
  if (error && if_unread == IfUnread::kReport) report_uncaught(error);
}

void PlainJob::release() noexcept { delete this; }

}  // namespace detail
}  // namespace bobbin
