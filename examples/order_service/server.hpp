#pragma once

#include <cstdint>

#include "connection.hpp"
#include "http.hpp"

namespace shop {

struct ServerOptions {
  std::uint16_t port = 0;
  std::uint64_t max_clients = 1;  // more wait in the backlog, so that these have descriptors left to work with
  Patience patience{};
};

/// How many clients the limit on descriptors has room for, if each needs `descriptors_each`.
[[nodiscard]] std::uint64_t room_for_clients(std::uint64_t descriptors_each);

/// Listens on loopback, prints "ready PORT", and gives each connection a virtual thread. On SIGTERM or SIGINT it stops
/// listening, and returns once the requests in flight and in the backlog have been answered.
void serve_until_signalled(const ServerOptions& options, const Handler& handler);

}  // namespace shop
