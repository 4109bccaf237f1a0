#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include <bobbin/net/detail/socket_base.hpp>
#include <bobbin/net/socket_address.hpp>
#include <bobbin/net/tcp_listener.hpp>

namespace bobbin {

struct Datagram {
  std::size_t size = 0;  ///< It may be 0: UDP has no end of stream.
  SocketAddress sender{};
};

/// A UDP socket. In a call that has to wait, a virtual thread parks and any other thread sleeps. Thread-safe: several
/// threads may send and receive at once. detail::SocketBase has set_timeout(), native_handle(), is_open(),
/// is_readable() and close().
///
/// Calls throw Cancelled if the calling task has been asked to stop, whether or not they would have to wait, Timeout as
/// set_timeout() says, and std::system_error. Each leaves the socket usable.
class UdpSocket : public detail::SocketBase {
 public:
  UdpSocket() noexcept = default;

  /// One that exchanges datagrams with anybody. The arguments and failures are those of TcpListener::bind().
  [[nodiscard]] static UdpSocket bind(std::string_view host, std::uint16_t port, ListenOptions options = {});

  /// One on a free port that exchanges them only with `host`, an address or a name, which stands for the first of its
  /// addresses that has a route. If nobody listens there, a later call fails with std::errc::connection_refused.
  [[nodiscard]] static UdpSocket connect(std::string_view host, std::uint16_t port);

  /// Sends one datagram, whole or not at all. A name in `to` is looked up on each call.
  void send_to(std::span<const std::byte> bytes, const SocketAddress& to);
  void send_to(std::string_view text, const SocketAddress& to) { send_to(std::as_bytes(std::span(text)), to); }

  /// The same, on a socket from connect().
  void send(std::span<const std::byte> bytes);
  void send(std::string_view text) { send(std::as_bytes(std::span(text))); }

  /// Waits for one datagram, and stores it. One that does not fit is dropped, with a std::system_error of
  /// std::errc::message_size that gives its size; every one fits in 65,535 bytes.
  [[nodiscard]] Datagram receive_from(std::span<std::byte> buffer);
  [[nodiscard]] Datagram receive_from(std::span<char> buffer) { return receive_from(std::as_writable_bytes(buffer)); }

  /// The same, giving only its size.
  [[nodiscard]] std::size_t receive(std::span<std::byte> buffer) { return receive_from(buffer).size; }
  [[nodiscard]] std::size_t receive(std::span<char> buffer) { return receive_from(buffer).size; }

  /// Both throw std::system_error once the socket is closed.
  [[nodiscard]] SocketAddress local_address() const;
  [[nodiscard]] std::uint16_t port() const { return local_address().port; }

 private:
  explicit UdpSocket(detail::OwnedSocket socket) noexcept : SocketBase(std::move(socket)) {}
};

}  // namespace bobbin
