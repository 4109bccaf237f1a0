#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/future/detail/stage.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "future/job_stop.hpp"
#include "task/stop_follower.hpp"
#include "task/task_frame.hpp"

namespace bobbin::detail {

Node* Stage::start(Node* source) noexcept {
  source_ = source;
  if (const ThreadContext* context = own_context()) bindings_.capture(context->bindings);
  if (!source->attach(*this)) run_at_once();
  return this;
}

// The source has settled already. Nobody has this stage's future yet, so nobody could cancel it while it runs. It runs
// under the caller's stop state instead, like any other call that the caller makes.
void Stage::run_at_once() noexcept {
  ContinuationQueue& continuations = current_context().continuations;
  keeps_callers_stop_ = !continuations.would_defer();
  continuations.run(this);
}

bool Stage::will_call() const noexcept {
  if (kind_ == StageKind::kObserve) return true;
  if (is_claimed()) return false;
  if (kind_ == StageKind::kHandle || source_ == nullptr) return true;
  const bool recovers = kind_ == StageKind::kRecover || kind_ == StageKind::kRecoverCompose;
  return (source_->settled_state() == FutureState::kSucceeded) != recovers;
}

inline Outcome Stage::call(ThreadContext& context, StopState* stop) noexcept {
  const TaskFrame frame(context, stop, bindings_);
  Outcome outcome{FutureState::kCancelled};
  std::exception_ptr error;
  try {
    invoke();
    return {inner_ != nullptr ? FutureState::kPending : FutureState::kSucceeded};
  } catch (const Cancelled& cancelled) {
    outcome.cause = cancelled.cause();
  } catch (...) {
    error = caught_failure();
  }
  if (error) outcome = store_error(std::move(error));
  if (kind_ != StageKind::kRepeatAlways) destroy_function();
  return outcome;
}

Outcome Stage::compute(ThreadContext& context, StopState* stop) noexcept {
  if (!will_call()) {
    forget_function();
    return source_ != nullptr ? take_outcome_of(*source_) : Outcome{FutureState::kCancelled};
  }
  const CutWatch watch(stop);
  Outcome outcome = call(context, stop);
  if (watch.has_cut()) [[unlikely]] {
    stop_.request_stop(watch.cause());  // `stop` may have been its caller's
    stop_.note_cut();
    outcome = cancel_after_cut(outcome);
  }
  if (kind_ < StageKind::kRepeat) bindings_.reset();
  return kind_ == StageKind::kObserve ? pass_observed(outcome) : outcome;
}

// A stop has cut a library call inside the function, so neither its result nor its exception can be trusted. If it has
// returned a future, that is cancelled and then followed as usual.
Outcome Stage::cancel_after_cut(Outcome outcome) noexcept {
  if (outcome.state == FutureState::kPending) {
    inner_->cancel(stop_.cause());
    return outcome;
  }
  drop_value();
  error_ = nullptr;
  return {.state = FutureState::kCancelled, .cause = stop_.cause()};
}

// For when_complete(): a failure of the action replaces a success, and never hides an earlier failure.
Outcome Stage::pass_observed(Outcome action) noexcept {
  if (action.state != FutureState::kSucceeded && source_->settled_state() == FutureState::kSucceeded) return action;
  if (action.is_unread) report_uncaught(error_);
  return take_outcome_of(*source_);
}

void Stage::forget_function() noexcept {
  destroy_function();
  bindings_.reset();
}

bool Stage::follow(NodePtr inner) {
  if (inner == nullptr) throw std::invalid_argument("a composing stage's function returned an empty future");
  inner_ = inner.release();
  return inner_->keep_while_running(*this);
}

[[gnu::flatten]] Continuation* Stage::resume() noexcept {
  if (is_following_) {
    const Outcome outcome = take_outcome_of(*inner_);
    return settle(stop_.has_cut() ? cancel_after_cut(outcome) : outcome, inner_);
  }
  ThreadContext& context = current_context();
  Outcome outcome;
  {
    const StopFollower follower(stop_, keeps_callers_stop_ ? nullptr : job_stop);
    outcome = compute(context, keeps_callers_stop_ ? context.stop : &stop_);
  }
  return outcome.state == FutureState::kPending ? await_inner() : settle(outcome, source_);
}

// Claims, publishes and drops the producer's reference in one atomic step, and then releases `input`.
inline Continuation* Stage::settle(Outcome outcome, Node* input) noexcept {
  const Word detached = borrows_source_ ? 0 : kDetached;
  const Word before = add_unless_claimed((bits_of(outcome) | kReadable | kPublished | detached) - kReference);
  if ((before & kClaimed) != 0) [[unlikely]] {
    input->discard_value();
    finish_as_cancelled(outcome);
    release();
    return nullptr;
  }
  Continuation* consumer = after_final_update(before);
  if (detached != 0) input->release();
  return consumer;
}

// A canceller that claims the node after the flags are set finds the inner future, and cancels it. One that claimed it
// before has missed that future, so it is cancelled here. That canceller may also still be using the source, which is
// therefore kept.
Continuation* Stage::await_inner() noexcept {
  is_following_ = true;
  if ((add_unless_claimed(kHasInner | kSourceReleased) & kClaimed) == 0) {
    source_->release();
  } else {
    source_->discard_value();
    set_flags(kHasInner);
    inner_->cancel(cause());
  }
  return inner_->attach(*this) ? nullptr : static_cast<Continuation*>(this);
}

void Stage::visit_inputs(Visitor visit) noexcept {
  const Word word = load();
  if (source_ != nullptr && (word & kSourceReleased) == 0) visit(*source_);
  if ((word & kHasInner) != 0) visit(*inner_);
}

void Stage::begin_cancel(Visitor cancel_input, PendingTokens& tokens) noexcept {
  if (kind_ != StageKind::kObserve) stop_.request_stop(cause(), tokens);
  visit_inputs(cancel_input);
}

}  // namespace bobbin::detail
