#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/future/delay.hpp>
#include <bobbin/future/promise.hpp>

namespace bobbin {

struct RetryOptions {
  /// The first included. At least 1; may be kUnbounded.
  std::size_t max_attempts = 3;

  /// The pause after the first failure. Each later one is `multiplier` times as long, up to `max_delay`.
  Duration initial_delay = std::chrono::milliseconds(100);
  double multiplier = 2;
  Duration max_delay = std::chrono::seconds(30);

  /// From 0 to 1: each pause is shortened by a random share of up to this, so that clients do not return in step.
  double jitter = 0.5;

  /// Whether a failure is worth another attempt. Empty means that every one is.
  std::function<bool(std::exception_ptr)> retry_if{};
};

namespace detail {

class Backoff {
 public:
  /// Throws std::invalid_argument naming the field.
  explicit Backoff(RetryOptions options);

  /// How long to pause after `error`. Rethrows it if there is to be no further attempt.
  [[nodiscard]] Duration pause_after(const std::exception_ptr& error);

 private:
  RetryOptions options_;
  std::size_t attempts_ = 0;
  std::chrono::duration<double, std::nano> delay_;
};

template <class F>
struct Retry {
  using Attempt = std::invoke_result_t<F&>;

  static Attempt run(const std::shared_ptr<Retry>& self) {
    Attempt attempt = completed_future().then_compose([self] { return self->function(); });
    return std::move(attempt).exceptionally_compose([self](const std::exception_ptr& error) {
      return delayed_future(self->backoff.pause_after(error)).then_compose([self] { return run(self); });
    });
  }

  F function;
  Backoff backoff;
};

}  // namespace detail

/// Calls `attempt`, which returns a Future, until one succeeds, and gives that value or the last failure. An attempt
/// that throws has failed; one that is cancelled ends the series. The first is made inside this call and the others on
/// an offload thread, so `attempt` should only start its work. No thread is held during a pause. Cancelling the result
/// cancels the attempt or the pause in progress. Throws std::invalid_argument for an option out of range.
template <class F>
auto retry(F attempt, RetryOptions options = {}) {
  constexpr bool kFits = detail::GivesFuture<detail::NoInput, F&>;
  static_assert(kFits, "retry: expected a callable that takes nothing and returns a Future");
  if constexpr (kFits) {
    using Retry = detail::Retry<F>;
    return Retry::run(std::make_shared<Retry>(Retry{std::move(attempt), detail::Backoff(std::move(options))}));
  }
}

}  // namespace bobbin
