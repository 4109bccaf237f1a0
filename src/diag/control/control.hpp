#pragma once

namespace bobbin::detail {

/// Opens the process's control socket and starts its thread, unless that has been tried or BOBBIN_CONTROL is off.
/// The socket's file is removed at exit. A failure leaves the program without a socket, and is printed only if
/// BOBBIN_CONTROL is on. Throws std::invalid_argument for a bad setting.
void start_control_socket();

}  // namespace bobbin::detail
