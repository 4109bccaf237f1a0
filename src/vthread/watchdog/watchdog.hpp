#pragma once

// One platform thread for the process, which keeps any thread from holding up the others: supervisor.hpp says how. It
// ticks while a carrier is awake, and the faster the more there is that blocks. When nothing moves, it lies dormant.
//
// It depends on nothing that the program's code can hold. Other threads print its reports and call their listeners.

namespace bobbin::detail {

/// Starts the watchdog and the stack sweeper, unless they run. Throws std::system_error, and std::invalid_argument for
/// a bad setting.
void start_watchdog();

}  // namespace bobbin::detail
