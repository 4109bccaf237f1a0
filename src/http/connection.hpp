#pragma once

#include <bobbin/net/tcp_stream.hpp>

#include "http/service.hpp"

// Each is the body of a connection's thread, and throws nothing for what a client does.

namespace bobbin::detail {

/// Answers a client's requests until it leaves, misbehaves or falls silent, or the server drains.
void serve_connection(HttpService& service, TcpStream stream);

/// Answers 429, and is over within a few seconds.
void refuse_connection(HttpService& service, TcpStream stream);

}  // namespace bobbin::detail
