#pragma once

#include "vthread/watchdog/stall.hpp"

namespace bobbin::detail {

/// Has the stack of a stall printed as `tracing` says, and published with it. Reading symbols can take a good part
/// of a second, so a thread of its own does that, which lives only while there are stalls. Without room for that thread
/// the report has no stack. Either way the caller neither prints nor calls a listener.
void report_with_stack(Stall stall, TracePinned tracing);

/// Blocks until those in hand have been reported, or for two seconds.
void await_stall_reports();

}  // namespace bobbin::detail
