#pragma once

#include <array>
#include <exception>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include <bobbin/future/detail/gather.hpp>
#include <bobbin/future/detail/pipeline.hpp>
#include <bobbin/future/detail/stage_for.hpp>

// The bodies of Future<T>'s stages. Each checks the shape of its function first, and compiles nothing more if that is
// wrong, so the assertion is all that the user reads. `executor` is one Executor, or none for a stage that runs inline.

namespace bobbin {

template <class T>
class Future;

namespace detail {

template <class R>
inline constexpr bool kIsFuture = false;
template <class T>
inline constexpr bool kIsFuture<Future<T>> = true;

template <class Input, class F>
concept GivesSharedFuture =
    CallableWith<Input, F> && requires(CallResult<Input, F> shared) { shared.future().share(); };

template <class Input, class F>
concept GivesFuture = CallableWith<Input, F> && kIsFuture<CallResult<Input, F>>;

template <class Input, class F, class R>
concept Gives = CallableWith<Input, F> && std::is_convertible_v<CallResult<Input, F>, R>;

template <class T, class F, class... On>
auto apply_stage(NodePtr&& source, F& function, On&... executor) {
  constexpr bool kFits = CallableWith<ValueInput<T>, F>;
  static_assert(kFits, "then_apply: expected a callable that takes the future's value, or nothing for Future<void>");
  if constexpr (kFits) {
    using U = Kept<CallResult<ValueInput<T>, F>>;
    if constexpr (sizeof...(On) == 0) {
      return Future<U>(attach_step<T, U>(std::move(source), function));
    } else {
      return Future<U>(attach_stage<StageKind::kApply, ValueInput<T>, U>(std::move(source), function, executor...));
    }
  }
}

template <class T, class F, class... On>
auto compose_stage(NodePtr&& source, F& function, On&... executor) {
  constexpr bool kFits = GivesFuture<ValueInput<T>, F>;
  constexpr bool kShares = GivesSharedFuture<ValueInput<T>, F>;
  static_assert(kFits || kShares,
                "then_compose: expected a callable that takes the future's value and returns a Future");
  if constexpr (kShares) {
    auto consume = [own = std::move(function)](auto&&... value) mutable {
      return std::invoke(std::move(own), std::forward<decltype(value)>(value)...).future();
    };
    return compose_stage<T>(std::move(source), consume, executor...).share();
  } else if constexpr (kFits) {
    return CallResult<ValueInput<T>, F>(
        attach_stage<StageKind::kCompose, ValueInput<T>, void>(std::move(source), function, executor...));
  }
}

template <class T, class F, class... On>
Future<T> recover_stage(NodePtr&& source, F& function, On&... executor) {
  constexpr bool kFits = Gives<ErrorInput, F, T>;
  static_assert(kFits, "exceptionally: expected a callable that takes a std::exception_ptr and returns the value");
  if constexpr (kFits) {
    source = attach_stage<StageKind::kRecover, ErrorInput, T>(std::move(source), function, executor...);
  }
  return Future<T>(std::move(source));
}

template <class T, class F, class... On>
Future<T> recover_compose_stage(NodePtr&& source, F& function, On&... executor) {
  constexpr bool kFits = GivesFuture<ErrorInput, F> && Gives<ErrorInput, F, Future<T>>;
  static_assert(kFits,
                "exceptionally_compose: expected a callable that takes a std::exception_ptr and returns a Future<T>");
  if constexpr (kFits) {
    source = attach_stage<StageKind::kRecoverCompose, ErrorInput, void>(std::move(source), function, executor...);
  }
  return Future<T>(std::move(source));
}

template <class T, class F, class... On>
auto handle_stage(NodePtr&& source, F& function, On&... executor) {
  constexpr bool kFits = CallableWith<ResultInput<T>, F>;
  static_assert(kFits, "handle: expected a callable that takes a Result<T>");
  if constexpr (kFits) {
    using U = Kept<CallResult<ResultInput<T>, F>>;
    return Future<U>(attach_stage<StageKind::kHandle, ResultInput<T>, U>(std::move(source), function, executor...));
  }
}

template <class T, class F, class... On>
Future<T> observe_stage(NodePtr&& source, F& function, On&... executor) {
  constexpr bool kFits = CallableWith<ResultView<T>, F>;
  static_assert(kFits, "when_complete: expected a callable that takes a const Result<T>&");
  if constexpr (kFits) {
    source = attach_stage<StageKind::kObserve, ResultView<T>, void>(std::move(source), function, executor...);
  }
  return Future<T>(std::move(source));
}

/// Those of a pair of values, at the indices `At`, that are not void.
template <class Pair, std::size_t... At>
struct PairInput {
  template <class F>
  static std::invoke_result_t<F, std::tuple_element_t<At, Pair>...> call(F&& function, Node* source) {
    [[maybe_unused]] Pair&& pair = take_value<Pair>(*source);
    return std::invoke(std::forward<F>(function), std::forward<std::tuple_element_t<At, Pair>>(std::get<At>(pair))...);
  }
};

template <class T, class U, class Pair = std::tuple<Element<T>, Element<U>>>
using BothInput =
    std::conditional_t<std::is_void_v<T>, std::conditional_t<std::is_void_v<U>, PairInput<Pair>, PairInput<Pair, 1>>,
                       std::conditional_t<std::is_void_v<U>, PairInput<Pair, 0>, PairInput<Pair, 0, 1>>>;

template <class T, class U, class F, class... On>
auto combine_stage(Future<T>& first, Future<U>& second, F& function, On&... executor) {
  constexpr bool kFits = CallableWith<BothInput<T, U>, F>;
  static_assert(kFits, "then_combine: expected a callable that takes both futures' values, leaving out any void");
  if constexpr (kFits) {
    using R = Kept<CallResult<BothInput<T, U>, F>>;
    NodePtr both = gather_tuple<T, U>(std::array<FutureBase*, 2>{&first, &second});
    return Future<R>(attach_stage<StageKind::kApply, BothInput<T, U>, R>(std::move(both), function, executor...));
  }
}

}  // namespace detail
}  // namespace bobbin
