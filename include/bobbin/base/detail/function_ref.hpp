#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace bobbin::detail {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class F>
    requires(!std::is_same_v<F, FunctionRef> && std::is_invocable_r_v<Result, const F&, Arguments...>)
  FunctionRef(const F& function) noexcept
      : function_(std::addressof(function)), call_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const F*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(function_, std::forward<Arguments>(arguments)...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace bobbin::detail
