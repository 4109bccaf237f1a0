#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/future/detail/node.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/failure.hpp"
#include "base/interruptions.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {

// Returns whether it was the last. The only owner needs no atomic update, since nobody else can add a reference.
//
// A job keeps its reference until after its worker has gone idle. If that worker then ran the value's destructor or the
// uncaught handler, a task that was handed to it would wait for them, and for ever if they wait for that task. So the
// last owner other than the job runs them.
bool Node::drop_reference() noexcept {
  for (Word seen = load(); seen >= 2 * kReference;) {
    if ((seen & kJobIsEnding) != 0 && seen < 3 * kReference) {
      destroy_outcome();
      return word_.fetch_sub(kReference) < 2 * kReference;
    }
    if (word_.compare_exchange_weak(seen, seen - kReference)) return false;
  }
  return true;
}

void Node::destroy_outcome() noexcept {
  if ((load() & kUnread) != 0) {
    mark_read();
    report_uncaught(error_);
  }
  drop_value();
  destroy_value();  // which may have been moved from, or passed on to a node that is gone
}

void Node::release() noexcept {
  if (drop_reference()) destroy();
}

void Node::release_job() noexcept {
  const Word seen = load();
  if (seen < 2 * kReference || word_.fetch_sub(kReference + (seen & kJobIsEnding)) < 2 * kReference) destroy();
}

void Node::destroy() noexcept {
  if (holder_ == nullptr && (load() & (kDetached | kUnread)) == kDetached) {
    delete this;
  } else {
    destroy_with_inputs();
  }
}

// A loop and not recursion, which a chain of a million stages would overflow the stack with.
[[gnu::noinline]] void Node::destroy_with_inputs() noexcept {
  next_ = nullptr;
  Node* to_delete = this;
  const auto release_input = [&to_delete](Node& input) {
    if (input.drop_reference()) input.next_ = std::exchange(to_delete, &input);
  };
  while (to_delete != nullptr) {
    Node* node = std::exchange(to_delete, to_delete->next_);
    const Word word = node->load();
    if ((word & kDetached) == 0) node->visit_inputs(release_input);
    if (node->holder_ != nullptr) release_input(*node->holder_);
    if ((word & kUnread) != 0) report_uncaught(node->error_);
    delete node;
  }
}

void Node::show_state(Outcome outcome) noexcept {
  Word seen = load();
  while (!word_.compare_exchange_weak(seen, (seen & ~(kState | kHidden)) | static_cast<Word>(outcome.state))) {
  }
}

Outcome Node::take_outcome_of(Node& source) noexcept {
  const FutureState state = source.settled_state();
  if (state == FutureState::kFailed) {
    error_ = source.error_;
    return {state, (source.word_.fetch_and(~kUnread) & kUnread) != 0};
  }
  if (state == FutureState::kSucceeded) {
    value_ = std::exchange(source.value_, nullptr);
    holder_ = source.holder_ != nullptr ? std::exchange(source.holder_, nullptr) : source.share().release();
  }
  return {.state = state, .cause = source.cause()};
}

Outcome Node::store_error(std::exception_ptr error) noexcept {
  if (is_cancellation(error)) return {.state = FutureState::kCancelled, .cause = cause_of(error)};
  error_ = std::move(error);
  return {FutureState::kFailed, true};
}

void Node::discard(Outcome outcome) noexcept {
  drop_value();
  if (outcome.is_unread) report_uncaught(error_);
}

void Node::finish_as_cancelled(Outcome outcome) noexcept {
  discard(outcome);
  if ((set_flags(kProducerDone) & kAwaited) != 0) wake_waiters(this);
}

std::exception_ptr Node::read_error() noexcept {
  if (settled_state() == FutureState::kCancelled) return std::make_exception_ptr(Cancelled(cause()));
  mark_read();
  return error_;
}

void Node::require_value() {
  if (settled_state() != FutureState::kSucceeded) {
    note_interruption();
    std::rethrow_exception(read_error());
  }
  if (value_ == nullptr) throw std::logic_error("the future's value has been taken; share() it to read it twice");
}

void Node::discard_value() noexcept {
  const Word word = load();
  if ((word & kReadable) != 0 && state_in(word) == FutureState::kSucceeded) drop_value();
}

void Node::drop_value() noexcept {
  if (std::exchange(value_, nullptr) != nullptr) (holder_ != nullptr ? holder_ : this)->destroy_value();
}

void Node::wake_waiters(const void* node) noexcept { wake_all(node); }

WaitResult Node::await_flag(Word flag, Deadline deadline, bool can_stop) {
  yield_if_slice_is_over();
  const Wait wait{.reason = WaitReason::kFuture,
                  .object = this,
                  .deadline = deadline,
                  .on_stop = can_stop ? OnStop::kReturn : OnStop::kKeepWaiting};
  while ((load() & flag) == 0) {
    const WaitResult result = wait_in_queue(wait, [&] { return (set_flags(kAwaited) & flag) == 0; });
    if (result != WaitResult::kSignalled && (load() & flag) == 0) return result;
  }
  return WaitResult::kSignalled;
}

bool Node::wait_until(Deadline deadline) { return in_time(await_flag(kPublished, deadline, true)); }

bool Node::wait_unless_stopped() { return await_flag(kPublished, kNever, true) == WaitResult::kSignalled; }

void Node::join() {
  yield_if_slice_is_over();
  if ((load() & kPublished) == 0) await_flag(kPublished, kNever, false);
}

Node& Node::join_value() {
  join();
  if (settled_state() != FutureState::kSucceeded || !has_value()) require_value();
  return *this;
}

void Node::await_visible_outcome() noexcept {
  if ((load() & kHidden) != 0) join();
}

}  // namespace bobbin::detail
