#include "vthread/scope_core.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/task/uncaught.hpp>

namespace bobbin::detail {

void ScopeCore::Fork::on_finished() noexcept {
  const std::shared_ptr<ScopeCore> scope = std::move(scope_);
  {
    const LockGuard guard(scope->lock_);
    if (scope->uncancelled_.contains(*this)) scope->uncancelled_.remove(*this);
  }
  delete this;  // may destroy the value, which may borrow
  const LockGuard guard(scope->lock_);
  if (--scope->unfinished_ == 0) scope->changed_.ring_all();
}

void ScopeCore::check_owner(const char* call) const {
  if (current_context().id != owner_) {
    throw std::logic_error(fmt::format("TaskScope::{}: only the thread that made the scope may call it", call));
  }
  if (is_joined_) throw std::logic_error(fmt::format("TaskScope::{}: the scope has been joined", call));
}

ScopeCore::Fork* ScopeCore::make_fork() {
  check_owner("fork");
  return new Fork(shared_from_this());
}

bool ScopeCore::enrol(Fork& fork, Node& node) noexcept {
  fork.node = node.share();
  const LockGuard guard(lock_);
  ++undecided_;
  ++unfinished_;
  if (ending_ == Ending::kNone) uncancelled_.push_back(fork);
  return ending_ == Ending::kNone;
}

void ScopeCore::hear(JobEnd& end) noexcept {
  const bool has_failed = end.outcome == JobOutcome::kFailed;
  std::exception_ptr superseded;
  {
    const LockGuard guard(lock_);
    const bool is_open = ending_ == Ending::kNone;
    end.is_read =
        has_failed && (policy_ == JoinPolicy::kFirstSuccess || (policy_ == JoinPolicy::kAllSucceed && is_open));
    if (end.is_read && is_open) superseded = std::exchange(failure_, end.error);
    const bool decides = policy_ == JoinPolicy::kFirstSuccess ? end.outcome == JobOutcome::kCompleted : end.is_read;
    if (decides && is_open) ending_ = has_failed ? Ending::kFailed : Ending::kSucceeded;
    if (--undecided_ == 0) changed_.ring_all();
    if (!decides || !is_open) return;
  }
  cancel_forks();
}

void ScopeCore::end(Ending ending) noexcept {
  {
    const LockGuard guard(lock_);
    if (ending_ != Ending::kNone) return;
    ending_ = ending;
  }
  cancel_forks();
}

// From the back, so that stopping a running fork does not make room for a queued one.
void ScopeCore::cancel_forks() noexcept {
  const auto take_last = [this]() -> NodePtr {
    const LockGuard guard(lock_);
    if (Fork* fork = uncancelled_.back()) {
      uncancelled_.remove(*fork);
      return fork->node->share();
    }
    are_cancelled_ = true;
    changed_.ring_all();
    return nullptr;
  };
  {
    const LockGuard guard(lock_);
    ++unfinished_;  // so that no fork's value is destroyed here after the scope has closed
  }
  while (const NodePtr node = take_last()) node->cancel();
  const LockGuard guard(lock_);
  if (--unfinished_ == 0) changed_.ring_all();
}

WaitResult ScopeCore::await(FunctionRef<bool()> is_over, OnStop on_stop) {
  yield_if_slice_is_over();
  for (;;) {
    const Bell::Rings seen = changed_.rings();
    if (is_over()) return WaitResult::kSignalled;
    const WaitResult result = changed_.wait(seen, {.reason = WaitReason::kScope, .on_stop = on_stop});
    if (result == WaitResult::kStopped) return result;
  }
}

void ScopeCore::await_forks() noexcept {
  const auto are_finished = [this] {
    const LockGuard guard(lock_);
    return unfinished_ == 0;
  };
  static_cast<void>(await(are_finished, OnStop::kKeepWaiting));
}

void ScopeCore::join() {
  check_owner("join");
  is_joined_ = true;
  const auto is_decided = [this] {
    const LockGuard guard(lock_);
    return undecided_ == 0 || are_cancelled_;
  };
  if (await(is_decided, OnStop::kReturn) == WaitResult::kStopped) {
    cancel();
    await_forks();
    throw Cancelled();
  }
  const LockGuard guard(lock_);
  if (ending_ == Ending::kTimedOut) throw Timeout("the time limit of the TaskScope passed");
  if (ending_ == Ending::kCancelled || ending_ == Ending::kSucceeded) return;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (policy_ == JoinPolicy::kFirstSuccess) throw Error("TaskScope::join: no fork succeeded");
}

void ScopeCore::close() noexcept {
  cancel();
  await_forks();
  std::exception_ptr unread;
  {
    const LockGuard guard(lock_);
    if (ending_ != Ending::kSucceeded) unread = std::exchange(failure_, nullptr);
  }
  if (unread) report_uncaught(unread);
}

}  // namespace bobbin::detail
