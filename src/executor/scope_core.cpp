#include "executor/scope_core.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/fork_guard.hpp"
#include "base/interruptions.hpp"
#include "pool/service/service_core.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

const char* canceller_of(StopCause cause) noexcept {
  switch (cause) {
    case StopCause::kTimeout:
      return "a time limit that is not the scope's";
    case StopCause::kSiblingFailed:
      return "a failure outside the scope";
    case StopCause::kShutdown:
      return "a shutdown";
    case StopCause::kRequested:
      break;
  }
  return "a request from outside the scope";
}

// The shutdown that has stopped a fork may be about to stop the owner too. The owner should then see Cancelled, and not
// an Error that would be reported as its failure.
void throw_if_shutdown_includes_caller() {
  const ThreadControl* thread = current_virtual_thread();
  if (thread != nullptr && current_stop_state() != nullptr && thread->scheduler.is_stopping()) {
    throw Cancelled(StopCause::kShutdown);
  }
  ServiceCore::await_stop_requests();
}

// Cancelled ends a task silently. For an owner that nobody has asked to stop, it is therefore nested in an Error.
[[noreturn]] void throw_for_lost_fork(StopCause cause) {
  if (cause == StopCause::kShutdown) throw_if_shutdown_includes_caller();
  this_thread::throw_if_stop_requested();
  try {
    throw Cancelled(cause);
  } catch (const Cancelled&) {
    std::throw_with_nested(Error(fmt::format("TaskScope::join: a fork was cancelled by {}", canceller_of(cause))));
  }
}

}  // namespace

// With a timeout or kFirstSuccess, join() can return while a fork is stuck, so a dump must not call that a deadlock.
ScopeCore::ScopeCore(const ScopeOptions& options, Deadline deadline)
    : policy_(options.policy),
      deadline_(std::min(deadline, this_thread::deadline())),
      threads_(options, options.timeout || policy_ == JoinPolicy::kFirstSuccess ? nullptr : &changed_) {}

void ScopeCore::Fork::on_finished() noexcept {
  const std::shared_ptr<ScopeCore> scope = std::move(scope_);
  {
    const LockGuard guard(scope->lock_);
    if (scope->uncancelled_.contains(*this)) scope->uncancelled_.remove(*this);
  }
  delete this;  // before the count falls: this may destroy the value, which may refer to the owner's locals
  const LockGuard guard(scope->lock_);
  if (--scope->unfinished_ == 0) scope->changed_.notify_all();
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

bool ScopeCore::add(Fork& fork, Node& node) noexcept {
  fork.node = node.share();
  node.limit(deadline_);
  StopCause cause{};
  {
    const LockGuard guard(lock_);
    ++unsettled_;
    ++unfinished_;
    if (ending_ == Ending::kNone) {
      uncancelled_.push_back(fork);
      return true;
    }
    cause = cause_;
  }
  node.cancel(cause);
  return false;
}

void ScopeCore::note_refused(const Node& node) noexcept {
  const LockGuard guard(lock_);
  Fork* latest = uncancelled_.back();
  if (latest != nullptr && latest->node.get() == &node) latest->is_refused = true;
}

void ScopeCore::on_fork_settled(const Fork& fork, JobEnd& end) noexcept {
  const bool has_thrown = end.outcome == JobOutcome::kFailed;
  const bool has_succeeded = end.outcome == JobOutcome::kCompleted;
  const StopCause cause = has_succeeded ? StopCause::kRequested : StopCause::kSiblingFailed;
  std::exception_ptr superseded;
  {
    const LockGuard guard(lock_);
    if (--unsettled_ == 0) changed_.notify_all();
    const bool is_open = ending_ == Ending::kNone;
    end.is_read =
        has_thrown && (policy_ == JoinPolicy::kFirstSuccess || (policy_ == JoinPolicy::kAllSucceed && is_open));
    if (!is_open || fork.is_refused || policy_ == JoinPolicy::kAllSettle) return;
    if (has_thrown) superseded = std::exchange(failure_, end.error);
    if (end.outcome == JobOutcome::kCancelled) lost_fork_ = fork.node->cause();  // an open scope has cancelled none
    if (has_succeeded != (policy_ == JoinPolicy::kFirstSuccess)) return;
    ending_ = has_succeeded ? Ending::kSucceeded : Ending::kFailed;
    cause_ = cause;
  }
  cancel_forks(cause);
}

void ScopeCore::end(Ending ending, StopCause cause) noexcept {
  {
    const LockGuard guard(lock_);
    if (ending_ != Ending::kNone) return;
    ending_ = ending;
    cause_ = cause;
  }
  cancel_forks(cause);
}

void ScopeCore::limit_forks(Deadline deadline) noexcept {
  if (deadline >= deadline_) return;
  const LockGuard guard(lock_);
  for (const Fork& fork : uncancelled_) fork.node->limit(deadline);
}

// The last are cancelled first. Otherwise stopping a running fork would free its worker to start a queued one.
void ScopeCore::cancel_forks(StopCause cause) noexcept {
  const auto take_last = [this]() -> NodePtr {
    const LockGuard guard(lock_);
    if (Fork* fork = uncancelled_.back()) {
      uncancelled_.remove(*fork);
      return fork->node->share();
    }
    are_cancelled_ = true;
    changed_.notify_all();
    return nullptr;
  };
  {
    const LockGuard guard(lock_);
    ++unfinished_;  // so that no fork's value is destroyed here after the scope has closed
  }
  while (const NodePtr node = take_last()) node->cancel(cause);
  const LockGuard guard(lock_);
  if (--unfinished_ == 0) changed_.notify_all();
}

WaitResult ScopeCore::await(FunctionRef<bool()> is_over, OnStop on_stop) {
  yield_if_slice_is_over();
  for (;;) {
    const EventCount::Epoch seen = changed_.epoch();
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
  limit_forks(this_thread::deadline());
  const auto has_outcome = [this] {
    const LockGuard guard(lock_);
    return unsettled_ == 0 || are_cancelled_;
  };
  if (await(has_outcome, OnStop::kReturn) == WaitResult::kStopped) {
    cancel(current_stop_cause());
    await_forks();
    throw_cancelled();
  }
  if (const std::optional<StopCause> cause = throw_if_failed()) throw_for_lost_fork(*cause);
}

std::optional<StopCause> ScopeCore::throw_if_failed() {
  const LockGuard guard(lock_);
  if (ending_ != Ending::kNone) note_interruption();  // forks may have been stopped in a use of the owner's lease
  if (ending_ == Ending::kTimedOut) throw Timeout("the time limit of the TaskScope passed");
  if (ending_ == Ending::kCancelled || ending_ == Ending::kSucceeded) return std::nullopt;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!lost_fork_ && policy_ == JoinPolicy::kFirstSuccess) throw Error("TaskScope::join: no fork succeeded");
  return lost_fork_;
}

void ScopeCore::close() noexcept {
  if (!is_forked_child()) {  // a child has none of the forks' threads
    if (!is_joined_) note_interruption();
    cancel(current_stop_cause());
    await_forks();
    threads_.close();
  }
  // A fork's thread may free this core later. The exception may refer to the owner's locals, so it must go now.
  LockGuard guard(lock_);
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  const bool is_unread = failure && ending_ != Ending::kSucceeded;
  guard.unlock();
  if (is_unread) report_uncaught(failure);
}

}  // namespace bobbin::detail
