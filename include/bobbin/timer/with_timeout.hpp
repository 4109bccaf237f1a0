#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/task/detail/stop_scope.hpp>

namespace bobbin {
namespace detail {

/// A stop state that also stops with the calling task and at a deadline.
class DeadlineScope {
 public:
  explicit DeadlineScope(Deadline deadline);
  DeadlineScope(const DeadlineScope&) = delete;
  DeadlineScope& operator=(const DeadlineScope&) = delete;
  ~DeadlineScope();

  const StopScope* operator->() const noexcept { return &scope_; }

 private:
  class Shared;  // on the heap: other threads use it while the stack may be compacted
  struct Release {
    void operator()(Shared* shared) const noexcept;
  };

  std::unique_ptr<Shared, Release> shared_;
  StopScope scope_;
};

}  // namespace detail

/// Runs `body` on this thread and asks it to stop at `deadline`. The Cancelled that then leaves the body becomes
/// Timeout, unless the calling task was asked to stop as well. A body that finishes in spite of the request returns as
/// usual, unless the stop has cut a call in a library: then whatever it returns is dropped, and whatever it throws is
/// nested in the Timeout. The request ends with the call. Calls nest, and each throws only for its own deadline.
template <class F>
std::invoke_result_t<F> with_deadline(Deadline deadline, F&& body) {
  const detail::DeadlineScope scope(deadline);
  return scope->run(std::forward<F>(body));
}

/// with_deadline(), for `limit` from now.
template <class F>
std::invoke_result_t<F> with_timeout(Duration limit, F&& body) {
  return with_deadline(deadline_after(limit), std::forward<F>(body));
}

}  // namespace bobbin
