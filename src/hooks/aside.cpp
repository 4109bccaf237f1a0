#include "hooks/aside.hpp"

#include <exception>

#include "offload/offload_lane.hpp"

namespace bobbin::detail {

void run_aside(Caller caller, FunctionRef<void()> body) {
  if (caller.can_park() && !is_vfork_child()) {
    try {
      run_on_blocking_lane(body, OnStop::kKeepWaiting);
      return;
    } catch (const std::exception&) {
      // There is no thread to be had. The body, which is libc's, has not run.
    }
  }
  body();
}

}  // namespace bobbin::detail
