#include <bobbin/base/errors.hpp>
#include <bobbin/task/job.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "task/handover.hpp"
#include "task/stop_follower.hpp"
#include "task/task_frame.hpp"

namespace bobbin {

void Job::operator()() noexcept {
  // The task may destroy or reuse the place where this Job is kept.
  Job job(release());
  if (job) job.run([](detail::JobEnd&) {});
}

bool Job::run(detail::BeforeSettling before_settling) noexcept {
  if (!node_->take()) {
    detail::JobEnd cancelled;
    before_settling(cancelled);
    return false;
  }
  detail::StopState* const callers_stop = detail::current_context().stop;
  const detail::StopFollower follower(node_->stop_state(), callers_stop);
  if (callers_stop == nullptr) return node_->perform(before_settling);
  node_->stop_state().limit(callers_stop->deadline());
  const bool repeats = node_->perform(before_settling);
  node_->stop_state().pass_cut_to(callers_stop);
  return repeats;
}

void Job::abandon(const std::exception_ptr& why, detail::IfUnread if_unread) noexcept {
  if (node_->take()) node_->abandon(why, if_unread);
}

void Job::drop(const std::exception_ptr& why, detail::IfUnread if_unread) noexcept {
  detail::JobNode* node = release();
  if (node == nullptr) return;
  if (node->take()) node->abandon(why, if_unread);
  node->release();
}

void Job::reset() noexcept {
  if (!detail::Handover::take_back(*this)) drop(nullptr, detail::IfUnread::kKeepQuiet);
}

namespace detail {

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
      end.has_stage = true;
    }
    if (end.outcome != JobOutcome::kCompleted) destroy_function();
  }
  if (own_stop_.has_cut()) end = {};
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
