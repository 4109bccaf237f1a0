#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/function_ref.hpp>

namespace bobbin {
namespace detail {

void run_offloaded(FunctionRef<void()> body);

}  // namespace detail

/// Calls `body` so that it holds up no other thread, and returns its result or passes on its exception: for file I/O, a
/// long computation, or a library that blocks. It runs on the calling thread, with its thread-locals and scoped values.
/// A virtual thread is pinned meanwhile, and a spare takes over its carrier's work at once. Other threads just call it.
///
/// A scheduler has `max_spares` slots for such calls. A virtual thread parks until it has one, and throws Cancelled,
/// without calling `body`, if it is asked to stop meanwhile.
template <class F>
std::invoke_result_t<F> offload(F&& body) {
  using Value = std::invoke_result_t<F>;
  static_assert(!std::is_reference_v<Value>, "offload: the body must return a value or void, not a reference");
  if constexpr (std::is_void_v<Value>) {
    detail::run_offloaded([&] { std::invoke(std::forward<F>(body)); });
  } else {
    std::optional<Value> result;
    detail::run_offloaded([&] { result.emplace(std::invoke(std::forward<F>(body))); });
    return std::move(*result);
  }
}

}  // namespace bobbin
