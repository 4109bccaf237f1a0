#pragma once

#include <optional>

#include "hooks/caller.hpp"
#include "hooks/waiting.hpp"
#include "park/blocking_call.hpp"

namespace bobbin::detail {

/// Returns `call()`, which has no non-blocking form. A virtual thread announces the call and makes it on its carrier,
/// so that a spare can take over. A stop request does not end it.
template <class Call>
[[gnu::always_inline]] inline auto in_place(Caller caller, Blocking blocking, const Call& call) {
  std::optional<BlockingCall> announced;
  if (caller.is_task() && (blocking == Blocking::kPossibly || !is_vfork_child())) {
    share_carrier();
    announced.emplace(blocking);
  }
  return call();
}

/// The same for `function(arguments...)`.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline auto call_in_place(Caller caller, Blocking blocking, Function& function,
                                                 Arguments... arguments) {
  return in_place(caller, blocking, [&] { return function(arguments...); });
}

}  // namespace bobbin::detail
