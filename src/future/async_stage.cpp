#include <bobbin/future/detail/async_stage.hpp>
#include <bobbin/task/uncaught.hpp>

#include "future/job_stop.hpp"
#include "task/thread_context.hpp"

// The job's phase decides who deals with the function: the job's owner, who runs or drops it, or a canceller.

namespace bobbin::detail {
namespace {

JobOutcome job_outcome_of(FutureState outcome) noexcept {
  if (outcome == FutureState::kFailed) return JobOutcome::kFailed;
  return outcome == FutureState::kCancelled ? JobOutcome::kCancelled : JobOutcome::kCompleted;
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
  const Verdict verdict = stage_.compute(current_context(), &stage_.stop_);
  if (verdict.outcome != FutureState::kPending) {
    stage_.conclude(verdict, before_settling);
    return false;
  }
  JobEnd end{.outcome = JobOutcome::kCompleted, .has_work_left = true};  // the inner future may be ready
  before_settling(end);
  stage_.retain();  // following outlasts the job
  stage_.run_stages(stage_.await_inner());
  return false;
}

void AsyncStage::StageJob::abandon(const std::exception_ptr& error, IfUnread if_unread) noexcept {
  if (stage_.kind_ == StageKind::kObserve) stage_.pass_over(stage_.compute(current_context(), nullptr));
  stage_.forget_function();
  Verdict verdict = error ? stage_.adopt(error) : Verdict{.outcome = FutureState::kCancelled, .cause = drop_cause};
  if (if_unread == IfUnread::kKeepQuiet) verdict.is_unread = false;
  stage_.conclude(verdict, [](JobEnd&) {});
}

void AsyncStage::StageJob::release() noexcept {
  TaskWatcher* watcher = stage_.is_concluded_ ? stage_.watcher_ : nullptr;
  stage_.release();
  if (watcher != nullptr) watcher->on_finished();
}

// The node is readable from the claim on, so a stage that is attached later runs on the thread that attaches it, and
// what the executor hears of `has_work_left` stays true.
void AsyncStage::conclude(Verdict verdict, BeforeSettling before_settling) noexcept {
  is_concluded_ = true;
  const bool detaches = !borrows_source_;
  const Word before = add_unless_claimed(bits_of(verdict) | kHidden | kReadable | (detaches ? kDetached : 0));
  JobEnd end;
  if ((before & kClaimed) != 0) {
    if (source_ != nullptr) source_->discard_value();
    drop_value();
    end.has_work_left = verdict.is_unread;
    before_settling(end);
    retire(verdict);
    if (watcher_ != nullptr) watcher_->on_outcome(end);
    return;
  }
  end.outcome = job_outcome_of(verdict.outcome);
  if (end.outcome == JobOutcome::kFailed) end.error = error_;
  const bool is_unwanted = before < 2 * kReference;  // its future has been dropped
  end.has_work_left = (before & kAttached) != 0 || is_unwanted;
  before_settling(end);
  Continuation* consumer = publish(verdict);
  if (watcher_ != nullptr) watcher_->on_outcome(end);
  if (end.is_read || is_unwanted) mark_read();
  if (is_unwanted) {  // now, while the executor still counts this thread as busy
    drop_value();
    if (verdict.is_unread && !end.is_read) report_uncaught(error_);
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
  Verdict verdict = compute(current_context(), &stop_);
  if (std::exchange(verdict.is_unread, false)) {
    const BindingScope scope(bindings_);
    report_uncaught(error_);
  }
  const bool failed = verdict.outcome == FutureState::kFailed;
  if (is_claimed() || verdict.outcome == FutureState::kCancelled || (failed && kind_ == StageKind::kRepeat)) {
    forget_function();
    conclude(verdict, before_settling);
    return false;
  }
  JobEnd end{
      .outcome = job_outcome_of(verdict.outcome), .error = std::exchange(error_, nullptr), .has_work_left = true};
  before_settling(end);
  // A canceller claims and then looks at the phase; this does the reverse. So at least one of them ends the series.
  job_.put_back();
  if (is_claimed()) after_interrupt();
  return true;
}

void AsyncStage::after_interrupt() noexcept {
  if (kind_ == StageKind::kObserve) return;
  const StageJob::Takeover takeover = job_.take_to_cancel();
  if (takeover == StageJob::Takeover::kTooLate) return;
  forget_function();
  if (source_ != nullptr) source_->discard_value();
  retire({});
  if (watcher_ != nullptr) {
    JobEnd cancelled;
    watcher_->on_outcome(cancelled);
    watcher_->on_finished();
  }
  if (takeover == StageJob::Takeover::kTakenAndUnlinked) release();
}

}  // namespace bobbin::detail
