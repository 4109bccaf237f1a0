#include <bobbin/future/detail/async_stage.hpp>
#include <bobbin/task/uncaught.hpp>

#include "future/job_stop.hpp"
#include "task/thread_context.hpp"

// Exactly one party destroys the function and tells the watcher: whoever takes the job, in the sense of
// JobNode::take(). That is the job's owner, who runs or drops it, or else a canceller.

namespace bobbin::detail {
namespace {

JobOutcome job_outcome_of(FutureState state) noexcept {
  if (state == FutureState::kFailed) return JobOutcome::kFailed;
  return state == FutureState::kCancelled ? JobOutcome::kCancelled : JobOutcome::kCompleted;
}

}  // namespace

AsyncStage::AsyncStage(StageKind kind) noexcept : Stage(kind) {}

AsyncStage::~AsyncStage() = default;

Node* AsyncStage::start(Node* source, Executor&& executor) noexcept {
  executor_.emplace(std::move(executor));
  return Stage::start(source);
}

Job AsyncStage::start_task(TaskWatcher* watcher) noexcept {
  bindings_.capture(current_context().bindings);
  watcher_ = watcher;
  return job_owning(&job_);
}

Continuation* AsyncStage::resume() noexcept {
  if (is_following_) return Stage::resume();
  const Executor executor = *std::exchange(executor_, std::nullopt);
  if (!will_call()) {
    if (job_.take()) return Stage::resume();
    release();
    return nullptr;
  }
  execute_or_fail(executor, job_owning(&job_));
  return nullptr;
}

bool AsyncStage::StageJob::perform(BeforeSettling before_settling) noexcept {
  if (stage_.kind_ >= StageKind::kRepeat) return stage_.repeat(before_settling);
  const Outcome outcome = stage_.compute(current_context(), &stage_.stop_);
  if (outcome.state != FutureState::kPending) {
    stage_.finish_job(outcome, before_settling);
    return false;
  }
  JobEnd end{.outcome = JobOutcome::kCompleted, .has_work_left = true};  // the inner future may be ready
  before_settling(end);
  stage_.retain();  // for the inner future's consumer, which outlives the job's reference
  stage_.run_stages(stage_.await_inner());
  return false;
}

void AsyncStage::StageJob::abandon(const std::exception_ptr& error, IfUnread if_unread) noexcept {
  if (stage_.kind_ == StageKind::kObserve) stage_.discard(stage_.compute(current_context(), nullptr));
  stage_.forget_function();
  Outcome outcome = error ? stage_.store_error(error) : Outcome{.state = FutureState::kCancelled, .cause = drop_cause};
  if (if_unread == IfUnread::kKeepQuiet) outcome.is_unread = false;
  stage_.finish_job(outcome, [](JobEnd&) {});
}

void AsyncStage::StageJob::release() noexcept {
  TaskWatcher* watcher = stage_.is_job_finished_ ? stage_.watcher_ : nullptr;
  stage_.release_job();
  if (watcher != nullptr) watcher->on_finished();
}

// The executor frees its worker before the future is published, unless `has_work_left`. A stage that was attached in
// between would then run on a worker that counts as idle. So the node is made readable with the claim: a later stage
// runs on the thread that attaches it.
void AsyncStage::finish_job(Outcome outcome, BeforeSettling before_settling) noexcept {
  is_job_finished_ = true;
  const bool detaches = !borrows_source_;
  const Word ending = watcher_ == nullptr ? kJobIsEnding : 0;  // a watcher has yet to read the outcome
  const Word before = add_unless_claimed(bits_of(outcome) | kHidden | kReadable | ending | (detaches ? kDetached : 0));
  const bool holds_more = source_ != nullptr || watcher_ != nullptr;  // releasing either may run user code
  JobEnd end;
  if ((before & kClaimed) != 0) {
    if (source_ != nullptr) source_->discard_value();
    drop_value();
    end.has_work_left = outcome.is_unread || holds_more;
    before_settling(end);
    finish_as_cancelled(outcome);
    if (watcher_ != nullptr) watcher_->on_outcome(end);
    return;
  }
  end.outcome = job_outcome_of(outcome.state);
  if (end.outcome == JobOutcome::kFailed) end.error = error_;
  const bool is_future_dropped = before < 2 * kReference;
  end.has_work_left = (before & kAttached) != 0 || is_future_dropped || holds_more;
  before_settling(end);
  Continuation* consumer = publish(outcome);
  if (watcher_ != nullptr) watcher_->on_outcome(end);
  if (end.is_read || is_future_dropped) mark_read();
  if (is_future_dropped) {  // this runs user code, so do it while the executor counts this thread as busy
    drop_value();
    if (outcome.is_unread && !end.is_read) report_uncaught(error_);
  }
  if (source_ != nullptr && detaches) source_->release();
  if (consumer != nullptr) run_stages(consumer);
}

void AsyncStage::run_stages(Continuation* first) noexcept {
  StopState* outer = std::exchange(job_stop, &stop_);
  current_context().continuations.run(first);
  job_stop = outer;
}

bool AsyncStage::repeat(BeforeSettling before_settling) noexcept {
  Outcome outcome = compute(current_context(), &stop_);
  if (std::exchange(outcome.is_unread, false)) {
    const BindingScope scope(bindings_);
    report_uncaught(error_);
  }
  const bool failed = outcome.state == FutureState::kFailed;
  if (is_claimed() || outcome.state == FutureState::kCancelled || (failed && kind_ == StageKind::kRepeat)) {
    forget_function();
    finish_job(outcome, before_settling);
    return false;
  }
  JobEnd end{.outcome = job_outcome_of(outcome.state), .error = std::exchange(error_, nullptr), .has_work_left = true};
  before_settling(end);
  // A canceller claims the node and then tries to take the job. This gives the job back and then checks the claim. So
  // at least one of the two sees the other, and a cancelled series is never queued for good.
  job_.put_back();
  if (is_claimed()) finish_cancel();
  return true;
}

void AsyncStage::finish_cancel() noexcept {
  if (kind_ == StageKind::kObserve) return;
  const StageJob::Takeover takeover = job_.take_to_cancel();
  if (takeover == StageJob::Takeover::kTooLate) return;
  forget_function();
  if (source_ != nullptr) source_->discard_value();
  finish_as_cancelled({});
  if (watcher_ != nullptr) {
    JobEnd cancelled;
    watcher_->on_outcome(cancelled);
    watcher_->on_finished();
  }
  if (takeover == StageJob::Takeover::kTakenAndUnlinked) release();
}

}  // namespace bobbin::detail
