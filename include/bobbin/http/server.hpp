#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>

#include <bobbin/base/errors.hpp>
#include <bobbin/http/message.hpp>
#include <bobbin/http/server_options.hpp>

namespace bobbin::detail {
class HttpServerCore;
}

namespace bobbin::http {

/// Runs on the connection's virtual thread, on many at once, and may block. The request lasts until it returns.
///
/// If it throws Timeout, the reply is 504, and if it throws Rejected, 503. Any other exception gets 500 and goes to the
/// uncaught handler. These replies reveal nothing but their status.
using Handler = std::function<Response(const Request&)>;

/// An HTTP/1.1 server, with a virtual thread for each connection. Movable, and otherwise thread-safe. Once moved from,
/// it throws std::logic_error from every call.
class Server {
 public:
  /// Serves from now on. Throws std::invalid_argument, naming the field, for options that make no sense, and what
  /// TcpListener::bind() throws.
  Server(ServerOptions options, Handler handler);
  Server(Server&& other) noexcept;

  /// First does to the present server what the destructor does.
  Server& operator=(Server&& other) noexcept;

  /// shutdown(), and then waits for every connection to end. During unwinding, or if the calling task is asked to stop,
  /// it first asks the handlers to stop. No handler may destroy its own server.
  ~Server();

  [[nodiscard]] std::uint16_t port() const;

  /// Begins to drain, and never waits, so a handler may call it. The server takes the connections in its backlog and
  /// stops listening. It answers every request that has begun, or begins within `drain_grace`, with `Connection:
  /// close`.
  void shutdown();

  /// shutdown(), and then waits until it has drained. If `limit` passes first or the calling task is asked to stop, it
  /// closes the connections, and asks the handlers to stop without waiting for them; their clients get 503. Returns
  /// whether every request was answered before that.
  bool shutdown_within(Duration limit);

 private:
  [[nodiscard]] detail::HttpServerCore& core() const;
  void end(bool is_unwinding) noexcept;

  std::unique_ptr<detail::HttpServerCore> core_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

}  // namespace bobbin::http
