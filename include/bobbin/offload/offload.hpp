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

/// Runs `body` where it cannot hold up a carrier, and returns its result or rethrows its exception: for file I/O, a
/// long computation, or a library that blocks. A virtual thread parks while one of at most 64 platform threads runs the
/// body. Any other thread, and a pinned one, just calls it. errno is left as the body left it, but a ThreadLocal that
/// the body uses is that of the thread that runs it.
///
/// The body may borrow from the caller, because the call always waits for it, and a stop request is passed on to it.
/// Until one of the 64 threads has been given the body, a stop request throws Cancelled instead, and it never runs.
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
