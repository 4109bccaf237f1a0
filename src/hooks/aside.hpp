#pragma once

#include <bobbin/base/detail/function_ref.hpp>

#include "hooks/caller.hpp"

namespace bobbin::detail {

/// Has an offload thread run `body`, if that frees a carrier. A stop request does not end the call.
void run_aside(Caller caller, FunctionRef<void()> body);

/// Returns `function(arguments...)`, and its errno, by way of run_aside().
template <class Function, class... Arguments>
auto call_aside(Caller caller, Function& function, Arguments... arguments) {
  decltype(function(arguments...)) result{};
  run_aside(caller, [&] { result = function(arguments...); });
  return result;
}

}  // namespace bobbin::detail
