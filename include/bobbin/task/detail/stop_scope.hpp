#pragma once

#include <exception>
#include <functional>
#include <type_traits>
#include <utility>

#include <bobbin/task/detail/stop_state.hpp>

namespace bobbin::detail {

/// While it lives, the calling thread runs under a stop state that follows its task's, as in with_timeout().
class StopScope : Immovable {
 public:
  /// What the state has besides its task's stop.
  enum class Trigger : bool { kToken, kDeadline };

  StopScope(StopState& state, Trigger trigger) noexcept : state_(state), trigger_(trigger), binding_(&state) {}

  /// Returns what `body` returns and throws what it throws, unless the outcome is the stop's.
  template <class F>
  std::invoke_result_t<F> run(F&& body) const {
    try {
      return call_and_check(std::forward<F>(body));
    } catch (...) {
      throw_if_stop_decides();
      throw;
    }
  }

  /// Whether the deadline, and nothing further out, is why the body was stopped.
  [[nodiscard]] bool has_timed_out() const noexcept;

 private:
  // A result that cannot be moved is built in the caller's place for it, so only a destructor runs after the body.
  struct CheckOnReturn {
    ~CheckOnReturn() noexcept(false) {  // NOLINT(bugprone-exception-escape): not while another unwinds
      if (std::uncaught_exceptions() == exceptions) scope.throw_if_cut();
    }

    const StopScope& scope;
    int exceptions = std::uncaught_exceptions();
  };

  template <class F, class Result = std::invoke_result_t<F>>
  Result call_and_check(F&& body) const {
    if constexpr (std::is_void_v<Result>) {
      std::invoke(std::forward<F>(body));
      throw_if_cut();
    } else if constexpr (std::is_move_constructible_v<Result>) {
      Result result = std::invoke(std::forward<F>(body));
      throw_if_cut();
      return std::forward<Result>(result);
    } else {
      const CheckOnReturn check{*this};
      return std::invoke(std::forward<F>(body));
    }
  }

  void throw_if_cut() const {
    if (state_.has_cut()) throw Cancelled(state_.cause());
  }

  /// For a handler: throws what is to leave the scope in place of the exception that it has caught, if anything.
  void throw_if_stop_decides() const;

  StopState& state_;
  StopState* outer_ = current_stop_state();
  Trigger trigger_;
  StopBinding binding_;
};

}  // namespace bobbin::detail
