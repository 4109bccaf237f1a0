#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <bobbin/base/time.hpp>
#include <bobbin/net/socket_address.hpp>
#include <bobbin/net/stream_socket.hpp>

namespace bobbin {

/// A TCP connection. StreamSocket has its reads and writes.
class TcpStream : public StreamSocket {
 public:
  TcpStream() noexcept = default;

  /// Connects to `host`, an IPv4 or IPv6 address or a name. A name is looked up off the carrier, and its addresses are
  /// tried in turn, each with an equal share of the time left. `timeout` covers all of that, and no later call.
  /// Throws Timeout, Cancelled, std::invalid_argument for what cannot be a host, or the first address's
  /// std::system_error.
  [[nodiscard]] static TcpStream connect(std::string_view host, std::uint16_t port,
                                         Duration timeout = Duration::forever());

  /// Whether small writes leave at once (TCP_NODELAY) instead of waiting to be joined. Off by default.
  void set_no_delay(bool enabled);

  /// Both throw std::system_error once the stream is closed, but still answer after the peer has gone.
  [[nodiscard]] SocketAddress local_address() const;
  [[nodiscard]] SocketAddress peer_address() const;

 private:
  friend class TcpListener;
  explicit TcpStream(detail::OwnedSocket socket) noexcept : StreamSocket(std::move(socket)) {}
};

}  // namespace bobbin
