#pragma once

namespace bobbin::detail {

/// Installs a handler that names the virtual thread after a stack overflow, or after an access to a compacted stack.
void report_stack_faults() noexcept;

}  // namespace bobbin::detail
