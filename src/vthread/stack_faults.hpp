#pragma once

namespace bobbin::detail {

/// From now on, a fault in the guard of the running virtual thread, or in the stack of a compact one, prints which
/// thread's it is.
void report_stack_faults() noexcept;

}  // namespace bobbin::detail
