#pragma once

#include <bobbin/task/detail/stop_state.hpp>

namespace bobbin::detail {

/// While a worker runs the stages that follow its job, that job's stop state; otherwise null. The stages stop with it,
/// so that shutdown_now() can get the worker back.
inline constinit thread_local StopState* job_stop = nullptr;

}  // namespace bobbin::detail
