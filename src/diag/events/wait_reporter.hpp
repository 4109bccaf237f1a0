#pragma once

namespace bobbin::detail {

/// Starts the thread that symbolises the waits in the backlog and delivers them to subscribers, unless it is running.
/// Throws std::system_error, and Error in a forked child.
void start_wait_reporter();

}  // namespace bobbin::detail
