#include <bobbin/future/coroutine.hpp>
#include <bobbin/future/supply_async.hpp>

#include "base/caught_failure.hpp"
#include "future/job_stop.hpp"
#include "task/stop_follower.hpp"
#include "task/task_frame.hpp"

namespace bobbin {
namespace detail {

// It may suspend in an awaiter of any type, so only the return of resume() shows that it has left its caller.
void CoroutineNode::start(std::coroutine_handle<> coroutine) noexcept {
  const NodePtr reference = share();
  {
    const LockGuard guard(lock_);
    first_part_ = CutWatch(current_stop_state());
  }
  coroutine.resume();
  static_cast<void>(has_been_cut());
}

// A canceller claims and then takes the lock. So either it finds `awaited`, or this finds the claim.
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

void CoroutineNode::interrupt(Visitor cancel_input, PendingTokens& tokens) noexcept {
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
  verdict_ = adopt(caught_failure());
}

bool CoroutineNode::keep_while_running(Stage& patron) noexcept {
  const LockGuard guard(lock_);
  if (!has_ended_) patron_ = patron.share();
  return !has_ended_;
}

NodePtr CoroutineNode::end_patronage() noexcept {
  const LockGuard guard(lock_);
  has_ended_ = true;
  return std::move(patron_);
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
    verdict_ = {.outcome = FutureState::kCancelled, .cause = stop_.cause()};
  }
  if (const NodePtr patron = end_patronage()) static_cast<Stage&>(*patron).destroy_function();
  if (claim(verdict_.outcome, bits_of(verdict_.cause))) {
    current_context().continuations.run(publish(verdict_));
  } else {
    retire(verdict_);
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
