#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/future/detail/subscriber.hpp>
#include <bobbin/future/future.hpp>

namespace bobbin {

/// A future with any number of consumers. Copyable, and thread-safe through a const reference.
///
/// Each stage, and each future(), is one more consumer. Cancelling a consumer, or timing it out, leaves the others
/// alone: the work is cancelled only if that was the last consumer and no SharedFuture is left. cancel() on the
/// SharedFuture itself cancels the work for all.
template <class T>
class SharedFuture : public detail::FutureBase {
  using View = detail::ViewOf<T>;

 public:
  using value_type = T;

  SharedFuture() noexcept = default;
  SharedFuture(const SharedFuture& other) noexcept
      : FutureBase(other.valid() ? node_of(other).share() : nullptr), broadcaster_(other.broadcaster_) {}
  SharedFuture(SharedFuture&&) noexcept = default;
  SharedFuture& operator=(const SharedFuture& other) noexcept {
    if (this != &other) *this = SharedFuture(other);
    return *this;
  }
  SharedFuture& operator=(SharedFuture&&) noexcept = default;
  ~SharedFuture() = default;

  /// Future's waits, any number of times. A stop ends get() and leaves the work alone, since others may want it. The
  /// reference is valid for as long as any copy of this SharedFuture lives.
  View get() const { return detail::view_of<T>(await_value(kNever)); }
  View get_until(Deadline deadline) const { return detail::view_of<T>(await_value(deadline)); }
  View get_for(Duration limit) const { return get_until(deadline_after(limit)); }
  View join() const { return detail::view_of<T>(join_value()); }

  /// One more consumer, which gets a copy of the value.
  [[nodiscard]] Future<T> future() const {
    static_assert(std::is_convertible_v<View, T>, "SharedFuture: this needs a copy of the value; use then_apply");
    if constexpr (std::is_same_v<View, T>) {
      return view();
    } else {
      return view().then_apply([](View value) -> T { return value; });
    }
  }

  // Future's stages. These see the value by const reference.

  template <class F>
  auto then_apply(F function) const {
    return view().then_apply(std::move(function));
  }
  template <class F>
  auto then_apply_async(F function, Executor executor = detail::default_executor()) const {
    return view().then_apply_async(std::move(function), std::move(executor));
  }
  template <class F>
  auto then_compose(F function) const {
    return view().then_compose(std::move(function));
  }
  template <class F>
  auto then_compose_async(F function, Executor executor = detail::default_executor()) const {
    return view().then_compose_async(std::move(function), std::move(executor));
  }
  template <class U, class F>
  auto then_combine(Future<U> other, F function) const {
    return view().then_combine(std::move(other), std::move(function));
  }
  template <class U, class F>
  auto then_combine_async(Future<U> other, F function, Executor executor = detail::default_executor()) const {
    return view().then_combine_async(std::move(other), std::move(function), std::move(executor));
  }

  // These work on a copy of the value. If T cannot be copied, handle() gives its function a Result<const T&>.

  template <class F>
  Future<T> exceptionally(F function) const {
    return future().exceptionally(std::move(function));
  }
  template <class F>
  Future<T> exceptionally_async(F function, Executor executor = detail::default_executor()) const {
    return future().exceptionally_async(std::move(function), std::move(executor));
  }
  template <class F>
  Future<T> exceptionally_compose(F function) const {
    return future().exceptionally_compose(std::move(function));
  }
  template <class F>
  Future<T> exceptionally_compose_async(F function, Executor executor = detail::default_executor()) const {
    return future().exceptionally_compose_async(std::move(function), std::move(executor));
  }
  template <class F>
  auto handle(F function) const {
    return copy_or_view().handle(std::move(function));
  }
  template <class F>
  auto handle_async(F function, Executor executor = detail::default_executor()) const {
    return copy_or_view().handle_async(std::move(function), std::move(executor));
  }
  template <class F>
  Future<T> when_complete(F action) const {
    return future().when_complete(std::move(action));
  }
  template <class F>
  Future<T> when_complete_async(F action, Executor executor = detail::default_executor()) const {
    return future().when_complete_async(std::move(action), std::move(executor));
  }
  Future<T> or_timeout(Duration limit) const { return future().or_timeout(limit); }
  template <class U>
  Future<T> complete_on_timeout(U&& value, Duration limit) const {
    return future().complete_on_timeout(std::forward<U>(value), limit);
  }
  Future<T> complete_on_timeout(Duration limit) const
    requires std::is_void_v<T>
  {
    return future().complete_on_timeout(limit);
  }

  [[nodiscard]] detail::FutureAwaiter<View> operator co_await() const { return view().operator co_await(); }

 private:
  friend class Future<T>;

  SharedFuture(std::shared_ptr<detail::Broadcaster> broadcaster, detail::NodePtr&& source) noexcept
      : FutureBase(std::move(source)), broadcaster_(std::move(broadcaster)) {}

  [[nodiscard]] Future<View> view() const {
    detail::Node& shared = node();
    return Future<View>((new detail::SubscriberFor<T>)->start(*broadcaster_, shared));
  }

  [[nodiscard]] auto copy_or_view() const {
    if constexpr (std::is_convertible_v<View, T>) {
      return future();
    } else {
      return view();
    }
  }

  std::shared_ptr<detail::Broadcaster> broadcaster_;
};

template <class T>
SharedFuture<T> Future<T>::share() && {
  return SharedFuture<T>(detail::start_broadcaster(node()), source());
}

}  // namespace bobbin
