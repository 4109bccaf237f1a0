#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/task/detail/bindings.hpp>

namespace bobbin {

/// A read-only value that is bound for the length of one call, such as a request's id. Whatever that call hands on
/// inherits it: tasks given to any executor, a TaskScope's forks, stages that it attaches, and coroutines that it
/// calls. The value lives until the last of them has run. A thread that is merely started inherits nothing.
///
/// All members are thread-safe. While nothing is bound, inheriting costs one test of a pointer.
template <class T>
class ScopedValue {
 public:
  /// Calls `body` with this bound to `value`. Calls nest; the outer binding is back however `body` is left.
  template <class F>
  std::invoke_result_t<F> where(T value, F&& body) const {
    const detail::BindingScope scope(key_.claim(), std::make_unique<Bound>(std::move(value)));
    return std::invoke(std::forward<F>(body));
  }

  /// The innermost value. Throws Error if there is none.
  [[nodiscard]] const T& get() const {
    const detail::BoundValue* found = detail::Binding::find(key_.peek());
    if (found == nullptr) detail::throw_unbound();
    return static_cast<const Bound*>(found)->value;
  }

  [[nodiscard]] bool is_bound() const noexcept { return detail::Binding::find(key_.peek()) != nullptr; }

 private:
  struct Bound final : detail::BoundValue {
    explicit Bound(T&& from) : value(std::move(from)) {}
    T value;
  };

  detail::BindingKey key_{};
};

}  // namespace bobbin
