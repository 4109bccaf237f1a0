#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <bobbin/future/detail/future_base.hpp>
#include <bobbin/future/detail/stage_for.hpp>

namespace bobbin::detail {

/// Which input decides a Gather.
enum class GatherRule : std::uint8_t {
  kAll,           // the first that does not succeed; otherwise the last, and the values are collected
  kAllSettled,    // the last, and the outcomes are collected
  kAny,           // the first
  kFirstSuccess,  // the first that succeeds; otherwise the last
  kTimeout,       // the first of two; the second is a timer, after which a fallback value is collected
};

/// A node with several inputs. The one that decides it cancels the others.
class Gather : public Node {
 public:
  /// Throws std::invalid_argument if there is no input for a rule that needs one.
  Gather(GatherRule rule, std::size_t inputs);

  /// Takes the nodes of `futures`, which are valid and as many as the inputs. Returns the consumer's reference.
  [[nodiscard]] NodePtr start(std::span<FutureBase* const> futures) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return inputs_.size(); }
  [[nodiscard]] Node& input(std::size_t index) const noexcept { return *inputs_[index].node; }

 protected:
  ~Gather() override;

  /// Makes this node's own outcome, which without a value to collect is a Timeout. May throw.
  [[nodiscard]] virtual Outcome collect();

 private:
  // Until it has been resumed, it owns a reference to its owner.
  class Input final : public Continuation {
   public:
    Continuation* resume() noexcept override { return owner->on_input_settled(*node); }

    Gather* owner = nullptr;
    Node* node = nullptr;
  };

  void visit_inputs(Visitor visit) noexcept final;
  [[nodiscard]] Continuation* on_input_settled(Node& settled) noexcept;
  [[nodiscard]] bool is_decisive(const Node& settled) const noexcept;
  [[nodiscard]] StopCause cause_for_the_rest(const Node* decider) const noexcept;
  [[nodiscard]] Outcome make_outcome(Node* decider) noexcept;
  [[nodiscard]] Continuation* decide(Node* decider) noexcept;

  GatherRule rule_;
  std::vector<Input> inputs_;
  std::atomic<std::size_t>
      undecided_;  // a decisive input does not lower it, so 0 means that all have settled and none was
};

template <class T, class Collect>
class GatherFor final : public WithValue<Gather, T> {
 public:
  GatherFor(GatherRule rule, std::size_t inputs, Collect collect)
      : WithValue<Gather, T>(rule, inputs), collect_(std::move(collect)) {}

 private:
  Outcome collect() override {
    this->store([this]() -> T { return collect_(static_cast<const Gather&>(*this)); });
    return {FutureState::kSucceeded};
  }

  Collect collect_;
};

/// Throws std::logic_error, before any is taken, if one of `futures` is empty.
void require_valid(std::span<FutureBase* const> futures);

/// A node with the outcome of one of `futures`.
[[nodiscard]] NodePtr gather(GatherRule rule, std::span<FutureBase* const> futures);

/// A node that may also hold `collect(const Gather&)`.
template <class T, class Collect>
NodePtr gather(GatherRule rule, std::span<FutureBase* const> futures, Collect collect) {
  require_valid(futures);
  return (new GatherFor<T, Collect>(rule, futures.size(), std::move(collect)))->start(futures);
}

/// What stands for a T in a tuple or a variant.
template <class T>
using Element = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <class T>
decltype(auto) take_element([[maybe_unused]] Node& source) {
  if constexpr (std::is_void_v<T>) {
    return std::monostate();
  } else {
    return take_value<T>(source);
  }
}

template <class... T, std::size_t... Index>
std::tuple<Element<T>...> take_elements([[maybe_unused]] const Gather& all, std::index_sequence<Index...> /*unused*/) {
  return std::tuple<Element<T>...>(take_element<T>(all.input(Index))...);
}

/// A node with a tuple of the values of `futures`, whose types are T.
template <class... T>
NodePtr gather_tuple(std::span<FutureBase* const> futures) {
  return gather<std::tuple<Element<T>...>>(GatherRule::kAll, futures, [](const Gather& all) {
    return take_elements<T...>(all, std::index_sequence_for<T...>());
  });
}

}  // namespace bobbin::detail
