#pragma once

#include <bobbin/base/detail/function_ref.hpp>

namespace bobbin::detail {

/// Runs `work`, which takes a snapshot, on a new platform thread, while the caller waits and is seen to. libdw needs
/// more stack than a virtual thread may have, and a carrier should not be held for so long. Throws what `work` throws,
/// and std::system_error.
void run_on_dump_thread(FunctionRef<void()> work);

}  // namespace bobbin::detail
