#pragma once

namespace bobbin::detail {

/// Starts the thread that gives the waits in the backlog their stacks and tells the subscribers, unless it runs. Throws
/// std::system_error, and Error in a forked child.
void start_wait_reporter();

}  // namespace bobbin::detail
