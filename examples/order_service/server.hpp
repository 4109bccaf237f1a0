#pragma once

#include <cstdint>

#include "connection.hpp"
#include "http.hpp"

namespace shop {

/// Listens on loopback, prints "ready PORT", and gives each connection a virtual thread. On SIGTERM or SIGINT it stops
/// listening, and returns once the requests in flight have been answered.
void serve_until_signalled(std::uint16_t port, const Handler& handler, const Patience& patience = {});

}  // namespace shop
