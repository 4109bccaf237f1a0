#pragma once

#include <cstdint>

#include <bobbin/http.hpp>

namespace shop {

/// How many descriptors the process can give to connections.
[[nodiscard]] std::uint64_t descriptors_for_connections();

/// Prints "ready PORT", and serves. On SIGTERM or SIGINT it drains, and returns.
void serve_until_signalled(bobbin::http::ServerOptions options, bobbin::http::Handler handler);

}  // namespace shop
