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
  /// Including the first attempt. At least 1; may be kUnbounded.
  std::size_t max_attempts = 3;

  /// The pause after the first failure. Each later one is `multiplier` times as long, up to `max_delay`.
  Duration initial_delay = std::chrono::milliseconds(100);
  double multiplier = 2;
  Duration max_delay = std::chrono::seconds(30);

  /// From 0 to 1: each pause is shortened by a random fraction of up to this, so that clients do not retry together.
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

  /// Sleeps for pause_after(error). Also rethrows `error` if the calling task's deadline would come first, or a stop
  /// has cut a call since `cuts` was made. Throws Cancelled.
  void sleep_after(const std::exception_ptr& error, const CutWatch& cuts);

 private:
  [[nodiscard]] Duration pause_before(Deadline deadline, const std::exception_ptr& error);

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

template <class F>
std::invoke_result_t<F&> retry_in_place(F& attempt, Backoff backoff) {
  for (const CutWatch cuts(current_stop_state());;) {
    std::exception_ptr error;
    try {
      return std::invoke(attempt);
    } catch (...) {
      error = std::current_exception();
      if (!error) throw;  // pthread_exit() and pthread_cancel() unwind too
    }
    backoff.sleep_after(error, cuts);
  }
}

}  // namespace detail

/// Calls `attempt` until it succeeds, and gives that value or the last failure. An attempt that throws has failed; one
/// that is cancelled ends the series. Throws std::invalid_argument for an option out of range.
///
/// If `attempt` returns a Future, so does this call. The first attempt is made inside it and the others on an offload
/// thread, so `attempt` should only start its work. No thread is held during a pause. Cancelling the result cancels the
/// attempt or the pause in progress.
///
/// Otherwise it blocks: the calling thread makes the attempts and sleeps, and a stop ends that with Cancelled. If a
/// pause would last until this_thread::deadline(), it throws the last failure at once instead.
template <class F>
decltype(auto) retry(F attempt, RetryOptions options = {}) {
  static_assert(std::is_invocable_v<F&>, "retry: expected a callable that takes nothing");
  if constexpr (detail::GivesFuture<detail::NoInput, F&>) {
    using Retry = detail::Retry<F>;
    return Retry::run(std::make_shared<Retry>(Retry{std::move(attempt), detail::Backoff(std::move(options))}));
  } else if constexpr (std::is_invocable_v<F&>) {
    return detail::retry_in_place(attempt, detail::Backoff(std::move(options)));
  }
}

}  // namespace bobbin
