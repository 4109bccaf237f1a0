#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/future/detail/node.hpp>

namespace bobbin::detail {

/// The one consumer of a shared node, which passes its outcome on to any number of taps.
class Distributor;

/// Attaches a distributor to `source`. While a copy of the result lives, no tap cancels the source.
[[nodiscard]] std::shared_ptr<Distributor> open_distributor(Node& source);

template <class T>
using ViewOf = std::conditional_t<std::is_void_v<T>, void, std::add_lvalue_reference_t<const T>>;

template <class T>
ViewOf<T> view_of(const Node& succeeded) {
  return std::as_const(succeeded.result<T>()).value();
}

/// A node that refers to the value of a shared one, which it keeps alive.
class Tap : public Node, public Continuation, public ListNode<Tap> {
 public:
  /// Returns the consumer's reference.
  [[nodiscard]] NodePtr start(Distributor& distributor, Node& source) noexcept;

 protected:
  Tap() noexcept;
  ~Tap() override;

  virtual void refer_to(const Node& succeeded) = 0;

 private:
  Continuation* resume() noexcept final;
  void visit_inputs(Visitor visit) noexcept final { visit(*source_); }
  void interrupt(Visitor cancel_input, PendingTokens& tokens) noexcept final;

  Node* source_ = nullptr;
  std::shared_ptr<Distributor> distributor_;
};

template <class T>
class TapFor final : public Holding<Tap, ViewOf<T>> {
  void refer_to(const Node& succeeded) override {
    this->store([&]() -> ViewOf<T> { return view_of<T>(succeeded); });
  }
};

}  // namespace bobbin::detail
