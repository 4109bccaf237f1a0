#pragma once

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/time.hpp>

namespace bobbin::detail {

/// Runs `body` until it returns, or its waits throw Cancelled because `limit` has passed in real time. Returns false in
/// that case. If the calling task is stopped, Cancelled propagates.
///
/// It is for a grace period on the network, as while a connection closes. Under a ManualClock that nobody advances,
/// with_timeout() would turn that into a hang.
bool within_real_time(Duration limit, FunctionRef<void()> body);

}  // namespace bobbin::detail
