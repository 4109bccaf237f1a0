#include "net/socket_call.hpp"

#include <string>

#include <bobbin/base/errors.hpp>

#include "park/parker.hpp"

namespace bobbin::detail {

void enter_socket_call() {
  yield_if_slice_is_over();
  if (current_context().stop_requested()) throw Cancelled(current_stop_cause());
}

std::size_t SocketCall::complete(FunctionRef<long(int)> attempt) {
  for (;;) {
    seen_ = descriptor_.edge(direction_);
    const long result = descriptor_.use(attempt);
    if (result >= 0) return static_cast<std::size_t>(result);
    if (result != -EAGAIN) check_socket_result(result, action_);
    // Only an attempt made after the deadline shows that nothing came in time: the poller may be behind.
    if (is_late_) throw Timeout(std::string(action_) + ": timed out");
    await_edge(seen_);
  }
}

void SocketCall::await_edge(Edge seen) {
  if (!deadline_) deadline_ = deadline_after(timeout_);
  is_late_ = timeout_ == Duration() || !descriptor_.await_edge(direction_, seen, *deadline_);
}

}  // namespace bobbin::detail
