#pragma once

#include <chrono>

#include <bobbin/net/tcp_stream.hpp>

#include "http.hpp"

namespace shop {

/// How long a client may keep its thread waiting.
struct Patience {
  std::chrono::milliseconds between_requests = std::chrono::seconds(60);
  std::chrono::milliseconds for_a_message = std::chrono::seconds(5);  // to send a request, or to take a reply
  std::chrono::milliseconds after_a_stop = std::chrono::seconds(1);   // to begin a last request
};

/// Answers a client's requests until it leaves, misbehaves or falls silent. A stop request ends the connection too,
/// but only with a reply that says so, or when the client has begun no request in the time that it is given.
void serve_connection(bobbin::TcpStream stream, const Handler& handler, const Patience& patience);

}  // namespace shop
