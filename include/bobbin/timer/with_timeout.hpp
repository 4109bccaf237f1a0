#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/task/detail/stop_state.hpp>

namespace bobbin {
namespace detail {

/// A stop state that also stops with the calling task and at a deadline.
class DeadlineScope {
 public:
  explicit DeadlineScope(Deadline deadline);
  DeadlineScope(const DeadlineScope&) = delete;
  DeadlineScope& operator=(const DeadlineScope&) = delete;
  ~DeadlineScope();

  /// Whether the deadline, and nothing further out, is why the body was stopped.
  [[nodiscard]] bool has_timed_out() const noexcept;
  void throw_if_timed_out() const;

 private:
  class Shared;  // what other threads touch stays off the stack
  struct Release {
    void operator()(Shared* shared) const noexcept;
  };

  std::unique_ptr<Shared, Release> shared_;
  StopState* outer_ = current_stop_state();
  StopBinding binding_;
};

}  // namespace detail

/// Runs `body` on this thread and asks it to stop at `deadline`. The Cancelled that then leaves the body becomes
/// Timeout, unless the calling task was asked to stop as well. A body that finishes in spite of the request returns as
/// usual. The request ends with the call. Calls nest, and each throws only for its own deadline.
template <class F>
std::invoke_result_t<F> with_deadline(Deadline deadline, F&& body) {
  const detail::DeadlineScope scope(deadline);
  try {
    return std::invoke(std::forward<F>(body));
  } catch (const Cancelled&) {
    scope.throw_if_timed_out();
    throw;
  }
}

/// with_deadline(), for `limit` from now.
template <class F>
std::invoke_result_t<F> with_timeout(Duration limit, F&& body) {
  return with_deadline(deadline_after(limit), std::forward<F>(body));
}

}  // namespace bobbin
