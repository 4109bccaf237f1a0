#include <stdexcept>

#include <bobbin/base/errors.hpp>
#include <bobbin/future/detail/future_base.hpp>

namespace bobbin::detail {

void FutureBase::cancel_and_wait() const {
  node().cancel();
  node_->await_stopped_work();
}

Node& FutureBase::await_value(Deadline deadline) const {
  if (!wait_until(deadline)) throw Timeout("the future did not settle in time");
  node_->require_value();
  return *node_;
}

void FutureBase::throw_not_valid() {
  throw std::logic_error("the future is empty: it was default-constructed, moved from, or given to a stage");
}

}  // namespace bobbin::detail
