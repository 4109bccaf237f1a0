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

// Nobody has this stage's future yet. If it runs now, the only one who can be asked to stop is the caller.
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
  return (source_->outcome() == FutureState::kSucceeded) != recovers;
}

// A verdict of kPending means that there is an inner future to follow.
inline Verdict Stage::call(ThreadContext& context, StopState* stop) noexcept {
  const TaskFrame frame(context, stop, bindings_);
  Verdict verdict{FutureState::kCancelled};
  std::exception_ptr error;
  try {
    invoke();
    return {inner_ != nullptr ? FutureState::kPending : FutureState::kSucceeded};
  } catch (const Cancelled& cancelled) {
    verdict.cause = cancelled.cause();
  } catch (...) {
    error = caught_failure();
  }
  if (error) verdict = adopt(std::move(error));
  if (kind_ != StageKind::kRepeatAlways) destroy_function();
  return verdict;
}

Verdict Stage::compute(ThreadContext& context, StopState* stop) noexcept {
  if (!will_call()) {
    forget_function();
    return source_ != nullptr ? adopt(*source_) : Verdict{FutureState::kCancelled};
  }
  const CutWatch watch(stop);
  Verdict verdict = call(context, stop);
  if (watch.has_cut()) [[unlikely]] {
    stop_.request_stop(watch.cause());  // `stop` may have been its caller's
    stop_.note_cut();
    verdict = give_up(verdict);
  }
  if (kind_ < StageKind::kRepeat) bindings_.reset();
  return kind_ == StageKind::kObserve ? pass_observed(verdict) : verdict;
}

// For a function in which a call has been cut. If it has returned a future, that is cancelled and followed as usual.
Verdict Stage::give_up(Verdict verdict) noexcept {
  if (verdict.outcome == FutureState::kPending) {
    inner_->cancel(stop_.cause());
    return verdict;
  }
  drop_value();
  error_ = nullptr;
  return {.outcome = FutureState::kCancelled, .cause = stop_.cause()};
}

Verdict Stage::pass_observed(Verdict action) noexcept {
  if (action.outcome != FutureState::kSucceeded && source_->outcome() == FutureState::kSucceeded) return action;
  if (action.is_unread) report_uncaught(error_);
  return adopt(*source_);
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
    const Verdict verdict = adopt(*inner_);
    return settle(stop_.has_cut() ? give_up(verdict) : verdict, inner_);
  }
  ThreadContext& context = current_context();
  Verdict verdict;
  {
    const StopFollower follower(stop_, keeps_callers_stop_ ? nullptr : job_stop);
    verdict = compute(context, keeps_callers_stop_ ? context.stop : &stop_);
  }
  return verdict.outcome == FutureState::kPending ? await_inner() : settle(verdict, source_);
}

// Claims, publishes, and gives up the producer's reference and `input`, all in one step.
inline Continuation* Stage::settle(Verdict verdict, Node* input) noexcept {
  const Word detached = borrows_source_ ? 0 : kDetached;
  const Word before = add_unless_claimed((bits_of(verdict) | kReadable | kPublished | detached) - kReference);
  if ((before & kClaimed) != 0) [[unlikely]] {
    input->discard_value();
    retire(verdict);
    release();
    return nullptr;
  }
  Continuation* consumer = after_last_touch(before);
  if (detached != 0) input->release();
  return consumer;
}

// A canceller that comes after the flags are set finds the inner future. One that came before has not, and may still be
// looking at the source.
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

void Stage::interrupt(Visitor cancel_input, PendingTokens& tokens) noexcept {
  if (kind_ != StageKind::kObserve) stop_.request_stop(cause(), tokens);
  visit_inputs(cancel_input);
}

}  // namespace bobbin::detail
