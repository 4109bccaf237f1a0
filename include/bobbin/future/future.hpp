#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/future/detail/coroutine.hpp>
#include <bobbin/future/detail/future_base.hpp>
#include <bobbin/future/detail/stages.hpp>

namespace bobbin {

template <class T>
class SharedFuture;

namespace detail {

/// A node that succeeds at `deadline`, on an offload thread. Cancelling it removes its timer.
[[nodiscard]] NodePtr start_alarm(Deadline deadline);

}  // namespace detail

/// A T, an exception or a cancellation that is still to come. Move-only; T may be void, a reference or move-only.
/// Dropping a future neither waits nor cancels, and a failure that nobody has read goes to the uncaught handler.
/// detail::FutureBase has the members that do not depend on T: state(), the waits and cancel().
///
/// A stage consumes the future and returns the next. Its function is called at most once, with the scoped values of
/// whoever attached it, and what it throws fails the next future. It runs on the thread that settles this future, or
/// inside the attaching call if this future has already settled. An `_async` stage runs on `executor`, by default the
/// common pool, and fails if the executor refuses it. Cancelling the next future cancels this one, and skips or stops
/// the function.
///
/// A coroutine may co_await a future and may return one: see coroutine.hpp.
template <class T>
class Future : public detail::FutureBase {
 public:
  using value_type = T;
  using promise_type = detail::CoroutinePromise<T>;

  Future() noexcept = default;
  explicit Future(detail::NodePtr node) noexcept : FutureBase(std::move(node)) {}

  /// Waits, and then returns the value, rethrows the task's own exception, or throws Cancelled. If the calling task is
  /// asked to stop meanwhile, it first does what cancel_and_wait() does, so the work may borrow the caller's variables.
  /// The value is moved out, so unless T is trivially copyable a second call throws std::logic_error.
  T get() { return detail::take_settled<T>(await_value_or_cancel()); }

  /// get(), except that it throws Timeout if time runs out first. Neither a timeout nor a stop cancels the task.
  T get_until(Deadline deadline) { return detail::take_settled<T>(await_value(deadline)); }
  T get_for(Duration limit) { return get_until(deadline_after(limit)); }

  /// get(), except that it ignores a stop request.
  T join() { return detail::take_settled<T>(join_value()); }

  /// A copyable handle, for more than one consumer. Defined in shared_future.hpp.
  [[nodiscard]] SharedFuture<T> share() &&;

  /// On success, `function(value)` gives the next value. A failure or a cancellation passes on unchanged.
  template <class F>
  auto then_apply(F function) && {
    return detail::apply_stage<T>(source(), function);
  }
  template <class F>
  auto then_apply_async(F function, Executor executor = detail::default_executor()) && {
    return detail::apply_stage<T>(source(), function, executor);
  }

  /// On success, `function(value)` gives a future, whose outcome is the next.
  template <class F>
  auto then_compose(F function) && {
    return detail::compose_stage<T>(source(), function);
  }
  template <class F>
  auto then_compose_async(F function, Executor executor = detail::default_executor()) && {
    return detail::compose_stage<T>(source(), function, executor);
  }

  /// Once both have succeeded, `function(value, other_value)` gives the next value; a void is left out. As soon as
  /// either fails or is cancelled, that outcome passes on and the other is cancelled.
  template <class U, class F>
  auto then_combine(Future<U> other, F function) && {
    return detail::combine_stage(*this, other, function);
  }
  template <class U, class F>
  auto then_combine_async(Future<U> other, F function, Executor executor = detail::default_executor()) && {
    return detail::combine_stage(*this, other, function, executor);
  }

  /// On a failure, or a cancellation from upstream, `function(std::exception_ptr)` gives the value.
  template <class F>
  Future exceptionally(F function) && {
    return detail::recover_stage<T>(source(), function);
  }
  template <class F>
  Future exceptionally_async(F function, Executor executor = detail::default_executor()) && {
    return detail::recover_stage<T>(source(), function, executor);
  }

  /// exceptionally(), for a function that returns a Future<T>.
  template <class F>
  Future exceptionally_compose(F function) && {
    return detail::recover_compose_stage<T>(source(), function);
  }
  template <class F>
  Future exceptionally_compose_async(F function, Executor executor = detail::default_executor()) && {
    return detail::recover_compose_stage<T>(source(), function, executor);
  }

  /// On any outcome, `function(Result<T>)` gives the next value.
  template <class F>
  auto handle(F function) && {
    return detail::handle_stage<T>(source(), function);
  }
  template <class F>
  auto handle_async(F function, Executor executor = detail::default_executor()) && {
    return detail::handle_stage<T>(source(), function, executor);
  }

  /// Calls `action(const Result<T>&)` exactly once, even if the stage is cancelled or its executor drops it, and passes
  /// the outcome on. A failure that the action sees counts as read. What the action throws replaces a success, and
  /// otherwise goes to the uncaught handler.
  template <class F>
  Future when_complete(F action) && {
    return detail::observe_stage<T>(source(), action);
  }
  template <class F>
  Future when_complete_async(F action, Executor executor = detail::default_executor()) && {
    return detail::observe_stage<T>(source(), action, executor);
  }

  /// Unless this future settles within `limit`, cancels it and fails with Timeout. The stages that follow then run on
  /// an offload thread. Any outcome removes the timer.
  Future or_timeout(Duration limit) && {
    if (state() != FutureState::kPending) return std::move(*this);
    Future alarm = start_limit(limit);
    return Future(detail::gather(detail::GatherRule::kTimeout, std::array<FutureBase*, 2>{this, &alarm}));
  }

  /// or_timeout(), except that it succeeds with `value`.
  template <class U>
  Future complete_on_timeout(U&& value, Duration limit) && {
    static_assert(std::is_convertible_v<U, T>, "complete_on_timeout: expected a value of the future's type");
    return fallback_after(limit, [box = detail::Box<T>(std::in_place, [&]() -> T {
                                    return std::forward<U>(value);
                                  })](const detail::Gather&) mutable -> T { return static_cast<T&&>(box.value); });
  }
  Future complete_on_timeout(Duration limit) &&
    requires std::is_void_v<T>
  {
    return fallback_after(limit, [](const detail::Gather&) {});
  }

  [[nodiscard]] detail::FutureAwaiter<T> operator co_await() { return detail::FutureAwaiter<T>(node().share()); }

 private:
  /// Starts the timer for a timeout, and passes its deadline to this future's task, for this_thread::deadline().
  Future start_limit(Duration limit) const {
    const Deadline deadline = deadline_after(limit);
    Future alarm(detail::start_alarm(deadline));
    node().limit(deadline);
    return alarm;
  }

  template <class Collect>
  Future fallback_after(Duration limit, Collect collect) {
    if (state() != FutureState::kPending) return std::move(*this);
    Future alarm = start_limit(limit);
    const std::array<FutureBase*, 2> rivals{this, &alarm};
    return Future(detail::gather<T>(detail::GatherRule::kTimeout, rivals, std::move(collect)));
  }
};

}  // namespace bobbin
