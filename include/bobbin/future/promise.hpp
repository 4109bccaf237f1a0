#pragma once

#include <exception>
#include <memory>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <bobbin/future/future.hpp>

namespace bobbin {
namespace detail {

/// A node that any number of threads race to settle.
class PromiseNode : public Node {
 public:
  [[nodiscard]] NodePtr retrieve();

  /// If the node is pending, calls `store` and publishes the value, or what it throws.
  bool complete(FunctionRef<void()> store) noexcept;
  bool fail(std::exception_ptr error);
  [[nodiscard]] std::stop_token stop_token() { return stop_.token(); }

  struct Abandon {
    void operator()(PromiseNode* node) const noexcept;
  };

  [[noreturn]] static void throw_moved_from();

 protected:
  PromiseNode() noexcept : Node(1, kDetached) {}  // it has no inputs

 private:
  static constexpr Word kRetrieved = kOwnFlag;

  void begin_cancel(Visitor cancel_input, PendingTokens& tokens) noexcept final;

  StopState stop_;
};

template <class T>
class PromiseFor final : public WithValue<PromiseNode, T> {
 public:
  template <class... V>
  bool complete_with(V&&... parts) {
    return this->complete([&] { this->store([&]() -> T { return T(std::forward<V>(parts)...); }); });
  }
};

}  // namespace detail

/// The producing end of a Future, for results that come from a callback or from code of your own. Move-only.
/// The first outcome wins, and any number of threads may race to give it. The stages of the future run inside the call
/// that wins. Destroying a promise without an outcome fails its future with BrokenPromise.
template <class T>
class Promise {
 public:
  Promise() : node_(new detail::PromiseFor<T>) {}

  /// Throws std::logic_error the second time.
  [[nodiscard]] Future<T> get_future() const { return Future<T>(node().retrieve()); }

  /// Gives the future the value `T(parts...)`. Returns false, with `parts` untouched, if it had an outcome already.
  /// If that constructor throws, the future fails with the exception.
  template <class... V>
  bool complete(V&&... parts) const {
    static_assert(std::is_void_v<T> ? sizeof...(V) == 0 : std::is_constructible_v<T, V...>,
                  "Promise::complete: expected arguments that make a T, or none for a Promise<void>");
    return static_cast<detail::PromiseFor<T>&>(node()).complete_with(std::forward<V>(parts)...);
  }

  /// Fails the future, or cancels it if `error` is a Cancelled. Returns false if it had an outcome already.
  bool complete_exceptionally(std::exception_ptr error) const { return node().fail(std::move(error)); }

  /// Fires when the future is cancelled, by its owner or from downstream. The producer should then stop its work.
  [[nodiscard]] std::stop_token stop_token() const { return node().stop_token(); }

 private:
  [[nodiscard]] detail::PromiseNode& node() const {
    if (node_ == nullptr) detail::PromiseNode::throw_moved_from();
    return *node_;
  }

  std::unique_ptr<detail::PromiseNode, detail::PromiseNode::Abandon> node_;
};

/// A future that has succeeded with `value`.
template <class T>
Future<std::decay_t<T>> completed_future(T&& value) {
  const Promise<std::decay_t<T>> promise;
  promise.complete(std::forward<T>(value));
  return promise.get_future();
}

Future<void> completed_future();

/// A future that has failed with `error`.
template <class T>
Future<T> failed_future(std::exception_ptr error) {
  const Promise<T> promise;
  promise.complete_exceptionally(std::move(error));
  return promise.get_future();
}

}  // namespace bobbin
