#include <new>
#include <stdexcept>

#include <bobbin/future/promise.hpp>

#include "base/caught_failure.hpp"
#include "task/thread_context.hpp"

namespace bobbin {
namespace detail {
namespace {

std::exception_ptr broken_promise() noexcept try {
  return std::make_exception_ptr(BrokenPromise("the promise was destroyed before it was completed"));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

}  // namespace

NodePtr PromiseNode::retrieve() {
  if (!set_once_and_retain(kRetrieved)) throw std::logic_error("Promise::get_future: called a second time");
  return NodePtr(this);
}

// Once it is published, a waiter or a stage may destroy the promise, so nothing here touches the node again.
bool PromiseNode::complete(FunctionRef<void()> store) noexcept {
  if (!claim(FutureState::kSucceeded, kHidden)) {
    await_visible_outcome();
    return false;
  }
  Outcome outcome{FutureState::kSucceeded};
  try {
    store();
  } catch (...) {
    outcome = store_error(caught_failure());
  }
  current_context().continuations.run(publish(outcome));
  return true;
}

bool PromiseNode::fail(std::exception_ptr error) {
  if (!error) throw std::invalid_argument("complete_exceptionally: the error is null");
  if (!claim(FutureState::kFailed, kHidden)) {
    await_visible_outcome();
    return false;
  }
  current_context().continuations.run(publish(store_error(std::move(error))));
  return true;
}

void PromiseNode::Abandon::operator()(PromiseNode* node) const noexcept {
  const NodePtr reference(node);
  const bool is_wanted = node->load() >= 2 * kReference;
  if (is_wanted && !node->is_claimed()) node->fail(broken_promise());
}

void PromiseNode::begin_cancel(Visitor /*cancel_input*/, PendingTokens& tokens) noexcept {
  stop_.request_stop(cause(), tokens);
}

void PromiseNode::throw_moved_from() { throw std::logic_error("the promise has been moved from"); }

}  // namespace detail

Future<void> completed_future() {
  const Promise<void> promise;
  promise.complete();
  return promise.get_future();
}

}  // namespace bobbin
