#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/future/detail/node.hpp>

namespace bobbin::detail {

/// The one consumer of a shared node, which passes its outcome on to any number of subscribers.
class Broadcaster;

/// Attaches a broadcaster to `source`. While a copy of the result lives, no subscriber cancels the source.
[[nodiscard]] std::shared_ptr<Broadcaster> start_broadcaster(Node& source);

template <class T>
using ViewOf = std::conditional_t<std::is_void_v<T>, void, std::add_lvalue_reference_t<const T>>;

template <class T>
ViewOf<T> view_of(const Node& succeeded) {
  return std::as_const(succeeded.result<T>()).value();
}

/// A node that refers to the value of a shared one, which it keeps alive.
class FutureSubscriber : public Node, public Continuation, public ListNode<FutureSubscriber> {
 public:
  /// Returns the consumer's reference.
  [[nodiscard]] NodePtr start(Broadcaster& broadcaster, Node& source) noexcept;

 protected:
  FutureSubscriber() noexcept;
  ~FutureSubscriber() override;

  virtual void refer_to(const Node& succeeded) = 0;

 private:
  Continuation* resume() noexcept final;
  void visit_inputs(Visitor visit) noexcept final { visit(*source_); }
  void begin_cancel(Visitor cancel_input, PendingTokens& tokens) noexcept final;

  Node* source_ = nullptr;
  std::shared_ptr<Broadcaster> broadcaster_;
};

template <class T>
class SubscriberFor final : public WithValue<FutureSubscriber, ViewOf<T>> {
  void refer_to(const Node& succeeded) override {
    this->store([&]() -> ViewOf<T> { return view_of<T>(succeeded); });
  }
};

}  // namespace bobbin::detail
