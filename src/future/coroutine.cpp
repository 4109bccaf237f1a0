#include <bobbin/future/coroutine.hpp>
#include <bobbin/future/supply_async.hpp>

#include "base/caught_failure.hpp"
#include "future/job_stop.hpp"
#include "task/stop_follower.hpp"
#include "task/task_frame.hpp"

namespace bobbin {
namespace detail {

// The first part runs under the caller's stop state, which may be gone once this returns. The coroutine may suspend in
// an awaiter that is not ours, so the return of resume() is the only reliable place to stop watching that state.
void CoroutineNode::start(std::coroutine_handle<> coroutine) noexcept {
  const NodePtr reference = share();
  {
    const LockGuard guard(lock_);
    first_part_ = CutWatch(current_stop_state());
  }
  coroutine.resume();
  static_cast<void>(has_been_cut());
}

// A canceller claims the node and then takes the lock. So either it finds `awaited` and cancels that, or this sees the
// claim and the caller does.
bool CoroutineNode::watch(Node& awaited) noexcept {
  if (has_been_cut()) cancel(stop_.cause());
  const LockGuard guard(lock_);
  awaited_ = &awaited;
  return !is_claimed();
}

void CoroutineNode::unwatch() noexcept {
  const LockGuard guard(lock_);
  awaited_ = nullptr;
}

void CoroutineNode::begin_cancel(Visitor cancel_input, PendingTokens& tokens) noexcept {
  stop_.request_stop(cause(), tokens);
  const LockGuard guard(lock_);
  if (awaited_ == nullptr) return;
  stopped_input_ = awaited_->share().release();
  cancel_input(*awaited_);
}

void CoroutineNode::visit_inputs(Visitor visit) noexcept {
  if (stopped_input_ != nullptr) visit(*stopped_input_);
}

void CoroutineNode::drive(std::coroutine_handle<> coroutine) noexcept {
  const NodePtr reference = share();  // the coroutine may end, here or on another thread
  ThreadContext& context = current_context();
  const StopFollower follower(stop_, job_stop);
  const TaskFrame frame(context, &stop_, bindings_);
  coroutine.resume();
}

void CoroutineNode::fail() noexcept {
  drop_value();  // a local's destructor may throw after co_return
  outcome_ = store_error(caught_failure());
}

bool CoroutineNode::keep_while_running(Stage& owner) noexcept {
  const LockGuard guard(lock_);
  if (!has_ended_) owning_stage_ = owner.share();
  return !has_ended_;
}

NodePtr CoroutineNode::take_owning_stage() noexcept {
  const LockGuard guard(lock_);
  has_ended_ = true;
  return std::move(owning_stage_);
}

// The first call also ends the watch on the caller's stop state.
bool CoroutineNode::has_been_cut() noexcept {
  PendingTokens tokens;
  const LockGuard guard(lock_);
  if (const CutWatch first_part = std::exchange(first_part_, CutWatch(nullptr)); first_part.has_cut()) {
    stop_.request_stop(first_part.cause(), tokens);
    stop_.note_cut();
  }
  return stop_.has_cut();
}

void CoroutineNode::finish() noexcept {
  const NodePtr reference(this);
  if (has_been_cut()) {
    drop_value();
    outcome_ = {.state = FutureState::kCancelled, .cause = stop_.cause()};
  }
  if (const NodePtr owner = take_owning_stage()) static_cast<Stage&>(*owner).destroy_function();
  if (claim(outcome_.state, bits_of(outcome_.cause))) {
    current_context().continuations.run(publish(outcome_));
  } else {
    finish_as_cancelled(outcome_);
  }
}

bool NodeAwaiter::suspend(std::coroutine_handle<> coroutine) noexcept {
  coroutine_ = coroutine;
  if (owner_ == nullptr) {
    bindings_.reset();
    bindings_.capture(current_context().bindings);
  } else if (!owner_->watch(*source_)) {
    source_->cancel(owner_->cause());
  }
  return source_->attach(*this);
}

Continuation* NodeAwaiter::resume() noexcept {
  if (owner_ != nullptr) {
    owner_->drive(coroutine_);
  } else {
    const CapturedBindings bindings = std::move(bindings_);  // the coroutine destroys this awaiter
    ThreadContext& context = current_context();
    const TaskFrame frame(context, kind_ == Source::kOwnJob ? job_stop : nullptr, bindings);
    coroutine_.resume();
  }
  return nullptr;
}

Node& NodeAwaiter::succeeded() {
  if (owner_ != nullptr) owner_->unwatch();
  source_->require_value();
  return *source_;
}

}  // namespace detail

detail::ExecutorAwaiter resume_on(Executor executor) {
  auto task = detail::make_task([] {});
  return {release_node(std::move(task.future)), std::move(task.job), std::move(executor)};
}

}  // namespace bobbin
