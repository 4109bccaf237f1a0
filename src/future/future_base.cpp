#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/future/detail/future_base.hpp>
#include <bobbin/task/this_thread.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

void FutureBase::cancel_and_wait() const {
  node().cancel(StopCause::kRequested);
  node_->await_stopped_work();
}

Node& FutureBase::await_value(Deadline deadline) const {
  if (!wait_until(deadline)) throw Timeout("the future did not settle in time");
  node_->require_value();
  return *node_;
}

// The work may refer to the caller's locals, so it has to be over before Cancelled unwinds them. If it has settled in
// spite of the stop, its own outcome stands.
Node& FutureBase::await_value_or_cancel() const {
  Node& awaited = node();
  if (!awaited.is_readable()) awaited.limit(this_thread::deadline());
  if (!awaited.wait_unless_stopped()) {
    awaited.cancel(current_stop_cause());
    awaited.await_stopped_work();
  }
  awaited.require_value();
  return awaited;
}

void FutureBase::throw_not_valid() {
  throw std::logic_error("the future is empty: it was default-constructed, moved from, or given to a stage");
}

}  // namespace bobbin::detail
