#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <bobbin/base/time.hpp>
#include <bobbin/net/detail/socket_base.hpp>
#include <bobbin/net/socket_address.hpp>
#include <bobbin/net/tcp_stream.hpp>

namespace bobbin {

struct ListenOptions {
  /// Lets several listeners of one user, all with this option, share the port and its connections (SO_REUSEPORT).
  bool reuse_port = false;

  /// Keeps a listener on "::" from taking IPv4 connections as well (IPV6_V6ONLY).
  bool ipv6_only = false;
};

/// A listening TCP socket. Thread-safe: several threads may accept at once. detail::SocketBase has set_timeout(),
/// native_handle(), is_open(), is_readable() and close().
class TcpListener : public detail::SocketBase {
 public:
  TcpListener() noexcept = default;

  /// Listens on `host`: an address, "0.0.0.0" for all IPv4 addresses, "::" for all addresses, or a name, which is
  /// looked up off the carrier and stands for the first of its addresses that this machine has. Port 0 picks a free
  /// port. The backlog is the system's largest, and the connections of an earlier listener do not hold the port. Throws
  /// Cancelled, std::invalid_argument for what cannot be a host, or std::system_error.
  [[nodiscard]] static TcpListener bind(std::string_view host, std::uint16_t port, ListenOptions options = {});

  /// Waits for a connection. A virtual thread parks; any other thread sleeps.
  /// Throws Cancelled if the calling task has been asked to stop, even with a connection at hand, Timeout as
  /// set_timeout() says, or std::system_error, which names the limit if descriptors have run out. The listener stays
  /// usable after each of these, and connections stay in the backlog.
  [[nodiscard]] TcpStream accept();

  /// Both throw std::system_error once the listener is closed.
  [[nodiscard]] SocketAddress local_address() const;
  [[nodiscard]] std::uint16_t port() const { return local_address().port; }

 private:
  explicit TcpListener(detail::OwnedSocket socket) noexcept : SocketBase(std::move(socket)) {}
};

}  // namespace bobbin
