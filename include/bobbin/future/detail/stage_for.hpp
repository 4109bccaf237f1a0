#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include <bobbin/future/detail/async_stage.hpp>
#include <bobbin/future/detail/future_base.hpp>

// All that a stage knows of types. An Input says how the function gets its arguments from the source.

namespace bobbin::detail {

template <class T>
T&& take_value(Node& source) {
  if (!source.has_value()) source.require_value();
  return static_cast<T&&>(ResultAccess::box(source.result<T>())->value);
}

/// For get(): the value, which is gone afterwards unless moving it is copying it.
template <class T>
T take_settled([[maybe_unused]] Node& succeeded) {
  if constexpr (!std::is_void_v<T>) {
    T&& value = take_value<T>(succeeded);
    if constexpr (!std::is_trivially_copyable_v<Box<T>>) succeeded.mark_taken();
    return static_cast<T&&>(value);
  }
}

template <class T>
Result<T> take_result(Node& source) {
  if (source.settled_state() != FutureState::kSucceeded) return ResultAccess::failure<T>(source.read_error());
  source.require_value();
  return std::move(source.result<T>());
}

struct NoInput {
  template <class F>
  static std::invoke_result_t<F> call(F&& function, Node* /*source*/) {
    return std::invoke(std::forward<F>(function));
  }
};

/// The value, as an rvalue.
template <class T>
struct ValueInput {
  using Argument = T&&;

  template <class F>
  static std::invoke_result_t<F, Argument> call(F&& function, Node* source) {
    return std::invoke(std::forward<F>(function), static_cast<Argument>(take_value<T>(*source)));
  }
};

template <>
struct ValueInput<void> : NoInput {};

struct ErrorInput {
  template <class F>
  static std::invoke_result_t<F, std::exception_ptr> call(F&& function, Node* source) {
    return std::invoke(std::forward<F>(function), source->read_error());
  }
};

template <class T>
struct ResultInput {
  template <class F>
  static std::invoke_result_t<F, Result<T>> call(F&& function, Node* source) {
    return std::invoke(std::forward<F>(function), take_result<T>(*source));
  }
};

/// The result, which stays where it is.
template <class T>
struct ResultView {
  template <class F>
  static std::invoke_result_t<F, const Result<T>&> call(F&& function, Node* source) {
    if (source->settled_state() != FutureState::kSucceeded) {
      const Result<T> failure = take_result<T>(*source);
      return std::invoke(std::forward<F>(function), failure);
    }
    source->require_value();
    return std::invoke(std::forward<F>(function), std::as_const(source->result<T>()));
  }
};

template <class Input, class F>
concept CallableWith = requires { Input::call(std::declval<F>(), nullptr); };

template <class Input, class F>
using CallResult = decltype(Input::call(std::declval<F>(), nullptr));

/// What a future holds of a function that returns R. An rvalue reference would point into an argument that is gone.
template <class R>
using Kept = std::conditional_t<std::is_lvalue_reference_v<R>, R, std::remove_cvref_t<R>>;

/// `Base` is Stage or AsyncStage. `T` is what the node stores.
template <class Base, StageKind Kind, class Input, class T, class F>
class StageFor final : public WithValue<Base, T> {
 public:
  template <class From>
  StageFor(std::in_place_t tag, From&& function)
      : WithValue<Base, T>(Kind), function_(tag, std::forward<From>(function)) {}

 private:
  void invoke() override {
    if constexpr (Kind >= StageKind::kRepeat) {
      static_cast<void>(std::invoke(*function_));
    } else {
      const auto make = [this]() -> decltype(auto) { return Input::call(std::move(*function_), this->source_); };
      if constexpr (Kind == StageKind::kCompose || Kind == StageKind::kRecoverCompose) {
        if (this->follow(release_node(make()))) return;
      } else if constexpr (Kind == StageKind::kObserve) {
        static_cast<void>(make());
      } else {
        this->store(make);
        if constexpr (std::is_reference_v<T>) this->borrows_source_ = true;
      }
      function_.reset();
    }
  }

  void destroy_function() noexcept override { function_.reset(); }

  std::optional<F> function_;
};

/// Attaches a stage to `source`, which it takes. `executor` is one Executor, or none for a stage that runs inline.
template <StageKind Kind, class Input, class T, class F, class... OnExecutor>
NodePtr attach_stage(NodePtr&& source, F& function, OnExecutor&... executor) {
  using Base = std::conditional_t<sizeof...(OnExecutor) == 0, Stage, AsyncStage>;
  auto* stage = new StageFor<Base, Kind, Input, T, F>(std::in_place, std::move(function));
  return NodePtr(stage->start(source.release(), std::move(executor)...));
}

}  // namespace bobbin::detail
