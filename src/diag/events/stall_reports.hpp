#pragma once

#include "vthread/watchdog/stall.hpp"

namespace bobbin::detail {

/// Reads the stack of a stall, prints it as `tracing` says, and publishes it with the event. Reading symbols can take
/// most of a second, so it runs on a thread that lives only while there are stalls. If that thread cannot start, the
/// report has no stack. Either way the caller neither prints nor calls a listener.
void report_with_stack(Stall stall, TracePinned tracing);

/// Blocks until the queued stalls have been reported, for at most two seconds.
void await_stall_reports();

}  // namespace bobbin::detail
