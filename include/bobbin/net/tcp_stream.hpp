#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include <bobbin/base/time.hpp>
#include <bobbin/net/detail/owned_socket.hpp>
#include <bobbin/net/socket_address.hpp>

namespace bobbin {

/// A TCP connection, closed with its owner and on exec. In a call that has to wait, a virtual thread parks and any
/// other thread sleeps. One thread may read while another writes, and any thread may call the other members meanwhile.
///
/// Reads and writes throw Cancelled if the calling task has been asked to stop, whether or not they would have to wait,
/// and Timeout as set_timeout() says. Both leave the stream usable. Any other failure is a std::system_error, with
/// std::errc::bad_file_descriptor if the stream is closed. Nothing raises SIGPIPE.
class TcpStream {
 public:
  /// A closed stream, as is one that has been moved from.
  TcpStream() noexcept = default;

  /// Connects to `host`, an IPv4 or IPv6 address or a name. A name is looked up off the carrier, and its addresses are
  /// tried in turn, each with an equal share of the time left. `timeout` covers all of that, and no later call.
  /// Throws Timeout, Cancelled, std::invalid_argument for what cannot be a host, or the first address's
  /// std::system_error.
  [[nodiscard]] static TcpStream connect(std::string_view host, std::uint16_t port,
                                         Duration timeout = Duration::forever());

  /// Waits for at least one byte, and returns how many it stored. Returns 0 at the end of the stream, and for an empty
  /// buffer. A call that throws has consumed nothing.
  [[nodiscard]] std::size_t read(std::span<std::byte> buffer);
  [[nodiscard]] std::size_t read(std::span<char> buffer) { return read(std::as_writable_bytes(buffer)); }

  /// Waits until the system has taken at least one byte, unless there are none, and returns how many it took.
  /// A call that throws has sent nothing.
  [[nodiscard]] std::size_t write(std::span<const std::byte> bytes);
  [[nodiscard]] std::size_t write(std::string_view text) { return write(std::as_bytes(std::span(text))); }

  /// Waits until the system has taken every byte. A call that throws may have sent some; to know how many, use write().
  void write_all(std::span<const std::byte> bytes);
  void write_all(std::string_view text) { write_all(std::as_bytes(std::span(text))); }

  /// Ends the peer's input after what has been written. Reading goes on. Never waits.
  void shutdown_write();

  /// Limits how long each later read(), write() or write_all() may wait in all. Zero lets it do only what needs no
  /// wait. The default is Duration::forever(). To limit a series of calls, use with_timeout().
  void set_timeout(Duration limit) noexcept;

  /// Whether small writes leave at once (TCP_NODELAY) instead of waiting to be joined. Off by default.
  void set_no_delay(bool enabled);

  /// Both throw std::system_error once the stream is closed, but still answer after the peer has gone.
  [[nodiscard]] SocketAddress local_address() const;
  [[nodiscard]] SocketAddress peer_address() const;

  /// The descriptor, or -1 once closed. It is for setting options: do not close it or make it blocking.
  [[nodiscard]] int native_handle() const noexcept;

  [[nodiscard]] bool is_open() const noexcept { return native_handle() >= 0; }

  /// Frees the descriptor. Calls that are waiting throw std::system_error, and the thread that closed the stream may
  /// destroy it without waiting for them. Closing again does nothing.
  void close() noexcept;

 private:
  friend class TcpListener;
  explicit TcpStream(detail::OwnedSocket socket) noexcept : socket_(std::move(socket)) {}

  detail::OwnedSocket socket_;
};

}  // namespace bobbin
