#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <bobbin/base/limits.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/net/tcp_listener.hpp>
#include <bobbin/tls/tls_context.hpp>
#include <bobbin/vthread/options.hpp>

namespace bobbin {
class Scheduler;
}

namespace bobbin::http {

/// Each timeout must be above zero, and may be Duration::forever().
struct ServerOptions {
  /// As TcpListener::bind() takes them. Only this machine can reach the default host; "::" is every address.
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;

  /// A TlsContext::server(), for HTTPS.
  std::optional<TlsContext> tls{};

  /// A handler that runs for this long is asked to stop, and the reply is 504. It is its this_thread::deadline().
  Duration request_timeout = std::chrono::seconds(30);

  /// How many handlers may run at once; at least 1. Beyond them, the reply is 503.
  std::size_t max_requests = kUnbounded;

  /// How many connections it serves at once; at least 1. The default is a little under half of the process's limit on
  /// descriptors, which leaves each handler one. While a new connection waits for a slot, those that have been served
  /// for half a second are closed after their next reply, so that all clients take turns. Once no slot has come free
  /// for `connection_wait`, new connections get 429.
  std::optional<std::size_t> max_connections{};
  Duration connection_wait = std::chrono::seconds(1);

  /// Bytes of the request line and the header fields together, from 256 to 1 MiB. Beyond them, or 256 fields, the reply
  /// is 431, or 414 if the request line alone is longer.
  std::size_t max_header_size = 16 * std::size_t{1024};

  /// Bytes of a request's body. Beyond them, the reply is 413.
  std::size_t max_body_size = 1024 * std::size_t{1024};

  /// For a client to send a whole request once it has begun, or else the reply is 408. A new connection that is silent
  /// for this long is closed.
  Duration read_timeout = std::chrono::seconds(10);

  /// For a client to take each MiB of a reply, or else the connection is closed.
  Duration write_timeout = std::chrono::seconds(30);

  /// A connection that is silent for this long after a reply is closed.
  Duration idle_timeout = std::chrono::seconds(75);

  /// After a shutdown has begun, how long an idle connection stays open for a request that may be on its way. It is in
  /// real time, even under a ManualClock.
  Duration drain_grace = std::chrono::seconds(1);

  /// For its threads, dumps and metrics.
  std::string name = "http";

  ListenOptions listen{};

  /// For each connection's thread.
  ThreadOptions thread{};

  /// Must outlive the server. Null means where start_virtual_thread() would put its threads.
  Scheduler* scheduler = nullptr;
};

}  // namespace bobbin::http
