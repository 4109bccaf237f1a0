#pragma once

// One platform thread for the process, which keeps a virtual thread from holding up the others: see supervisor.hpp. It
// ticks while any carrier is awake, faster while threads block, and is dormant while no carrier switches.
//
// It takes no lock that user code can hold. Other threads print its reports and call their listeners.

namespace bobbin::detail {

/// Starts the watchdog and the stack sweeper, on the first call. Throws std::system_error, and std::invalid_argument
/// for a bad setting.
void start_watchdog();

}  // namespace bobbin::detail
