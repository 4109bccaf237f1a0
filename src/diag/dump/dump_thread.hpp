#pragma once

#include <bobbin/base/detail/function_ref.hpp>

namespace bobbin::detail {

/// Runs `work`, which takes a snapshot, on a new platform thread. It starts once the caller waits, so that the snapshot
/// shows the caller waiting. libdw needs more stack than a virtual thread may have, and would hold a carrier for too
/// long. Throws what `work` throws, and std::system_error.
void run_on_dump_thread(FunctionRef<void()> work);

}  // namespace bobbin::detail
