#pragma once

namespace bobbin::detail {

/// Waits, on either kind of thread, until there has been a moment at which no thread of the process ran or was ready
/// to. Throws Cancelled on a stop request, and Error if /proc cannot be read.
void await_quiescence();

}  // namespace bobbin::detail
