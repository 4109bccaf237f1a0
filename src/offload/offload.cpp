#include <bobbin/offload/offload.hpp>

#include "park/blocking_call.hpp"

namespace bobbin::detail {

void run_offloaded(FunctionRef<void()> body) {
  yield_if_slice_is_over();
  const BlockingCall call(Blocking::kLong, OnStop::kReturn);
  if (call.was_stopped()) throw_cancelled();
  body();
}

}  // namespace bobbin::detail
