#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include <bobbin/future/detail/node.hpp>

namespace bobbin::detail {

/// The function of one inline then_apply(), and room for its result. Consecutive steps can share one node, a Pipeline,
/// because then_apply() consumes its future, so nobody can observe the ones in between.
class Step : public BlockAllocated, Immovable {
 public:
  enum class Gives : std::uint8_t { kReference, kPlainValue, kObject };  // only an object has a destructor

  virtual ~Step() = default;

  /// Calls the function with the value in `input`, a Result<T>, and then destroys it. Returns its own Result.
  [[nodiscard]] virtual void* run(void* input) = 0;

  const std::uint32_t size;  // of the whole object
  const Gives gives;

 protected:
  Step(std::size_t bytes, Gives kind) noexcept : size(static_cast<std::uint32_t>(bytes)), gives(kind) {}
};

template <class T, class U, class F>
class StepFor final : public Step {
 public:
  explicit StepFor(F&& function)
      : Step(sizeof(StepFor), std::is_reference_v<U> ? Gives::kReference : kValue), function_(std::move(function)) {}

 private:
  static constexpr Gives kValue = std::is_trivially_destructible_v<Box<U>> ? Gives::kPlainValue : Gives::kObject;

  void* run([[maybe_unused]] void* input) override {
    ResultAccess::box(result_).emplace(std::in_place, [&]() -> decltype(auto) {
      if constexpr (std::is_void_v<T>) {
        return std::invoke(std::move(*function_));
      } else {
        auto& box = *ResultAccess::box(*static_cast<Result<T>*>(input));
        return std::invoke(std::move(*function_), static_cast<T&&>(box.value));
      }
    });
    function_.reset();
    return &result_;
  }

  std::optional<F> function_;
  Result<U> result_ = ResultAccess::empty<U>();
};

}  // namespace bobbin::detail
