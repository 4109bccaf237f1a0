#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/task/detail/stop_state.hpp>

namespace bobbin {

struct CircuitBreakerOptions {
  /// For messages, dumps and metrics.
  std::string name{};

  /// It opens once this share of the last `window` calls has failed. Above 0, and at most 1.
  double failure_ratio = 0.5;

  /// From 1 to a million. It stays closed until this many calls have ended.
  std::size_t window = 20;

  /// How long it refuses calls before it lets one through as a trial. Above zero.
  Duration open_for = std::chrono::seconds(10);

  /// Whether an exception is the callee's fault. One that is not, such as "no such order", counts as a success. Empty
  /// means that every exception is. It is not called for a Timeout or a stop.
  std::function<bool(std::exception_ptr)> is_failure{};
};

enum class CircuitState : std::uint8_t {
  kClosed,    ///< Calls go through.
  kOpen,      ///< Calls are refused.
  kHalfOpen,  ///< The next call is a trial, or a trial is under way.
};

namespace detail {

class Circuit;

/// One call through a breaker. The destructor records how it ended.
class CircuitCall : Immovable {
 public:
  /// Throws Rejected and Cancelled.
  explicit CircuitCall(Circuit& circuit);
  ~CircuitCall();

  /// Call it from the catch block for the exception that ended the call.
  void note_exception();

 private:
  enum class Outcome : std::uint8_t { kSuccess, kFailure, kUnknown };

  [[nodiscard]] static Outcome outcome_of(StopCause cause) noexcept;

  Circuit& circuit_;
  std::uint64_t period_;
  CutWatch cuts_{current_stop_state()};
  Outcome outcome_ = Outcome::kSuccess;
};

}  // namespace detail

/// Stops calling something that keeps failing, so that callers fail at once and it gets time to recover. Thread-safe,
/// and must outlive its calls.
///
/// A call has failed if it throws, or if a time limit stops it, whether that was set inside the call or around it. A
/// call that is stopped for another cause does not count. A trial that succeeds closes the breaker, and one that fails
/// opens it again. If a trial has not ended after `open_for`, another is let through.
class CircuitBreaker : detail::Immovable {
 public:
  /// Throws std::invalid_argument, naming the field, for options that make no sense.
  explicit CircuitBreaker(CircuitBreakerOptions options = {});
  ~CircuitBreaker();

  /// Runs `body` on this thread, and returns or throws what it does. A body that starts a Future should also get() it.
  /// Without running `body`, it throws Rejected while the breaker is open, and Cancelled if the calling task has been
  /// asked to stop already.
  template <class F>
  std::invoke_result_t<F> call(F&& body) {
    detail::CircuitCall attempt(*circuit_);
    try {
      return std::invoke(std::forward<F>(body));
    } catch (...) {
      attempt.note_exception();
      throw;
    }
  }

  [[nodiscard]] CircuitState state() const noexcept;

 private:
  std::unique_ptr<detail::Circuit> circuit_;
};

}  // namespace bobbin
