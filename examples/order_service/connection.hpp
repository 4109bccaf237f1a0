#pragma once

#include <chrono>

#include <bobbin/net/tcp_stream.hpp>

#include "http.hpp"

namespace shop {

/// How long a client may keep its thread waiting.
struct Patience {
  std::chrono::milliseconds between_requests = std::chrono::seconds(60);
  std::chrono::milliseconds for_a_message = std::chrono::seconds(5);  // to send a request, or to take a reply
};

/// Answers a client's requests until it leaves, misbehaves or falls silent. A stop request ends the connection too,
/// but only after the reply to a request that has begun to arrive.
void serve_connection(bobbin::TcpStream stream, const Handler& handler, const Patience& patience);

}  // namespace shop
