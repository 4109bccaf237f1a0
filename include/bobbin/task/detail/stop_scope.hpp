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
  /// What stops the state, besides a stop of its task.
  enum class Trigger : bool { kToken, kDeadline };

  StopScope(StopState& state, Trigger trigger) noexcept : state_(state), trigger_(trigger), binding_(&state) {}

  /// Returns what `body` returns and throws what it throws, unless a stop replaces that with Timeout or Cancelled.
  template <class F>
  std::invoke_result_t<F> run(F&& body) const {
    try {
      return call_and_check(std::forward<F>(body));
    } catch (...) {
      throw_if_stop_decides();
      throw;
    }
  }

  /// Whether this scope's deadline, and no enclosing stop state, stopped the body.
  [[nodiscard]] bool has_timed_out() const noexcept;

 private:
  // A result that cannot be moved is built directly in the caller's storage, so only a destructor can check afterwards.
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

  /// Call it in a catch block. Throws Timeout or Cancelled if that is to replace the caught exception.
  void throw_if_stop_decides() const;

  StopState& state_;
  StopState* outer_ = current_stop_state();
  Trigger trigger_;
  StopBinding binding_;
};

}  // namespace bobbin::detail
