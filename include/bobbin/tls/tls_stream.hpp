#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <bobbin/base/errors.hpp>
#include <bobbin/net/tcp_stream.hpp>
#include <bobbin/tls/tls_context.hpp>
#include <bobbin/tls/tls_error.hpp>

namespace bobbin {
namespace detail {
class TlsSession;
}

/// A TLS connection, with the calls and the promises of a TcpStream. One thread may read while another writes, and any
/// thread may call the other members meanwhile. A stop or a Timeout leaves it usable. A TlsError does not.
class TlsStream {
 public:
  /// A closed stream, as is one that has been moved from.
  TlsStream() noexcept = default;
  TlsStream(TlsStream&& other) noexcept : session_(std::move(other.session_)) {}
  TlsStream& operator=(TlsStream&& other) noexcept;

  /// close(), except that during unwinding it sends no close_notify, so the peer cannot take partial data for complete.
  ~TlsStream();

  /// Performs the server's side of the handshake over `stream`, so call it on the connection's own thread. It turns on
  /// TCP_NODELAY, and keeps the stream's set_timeout(). Throws Timeout after that or the context's `handshake_timeout`,
  /// Cancelled, TlsError, std::system_error, and std::invalid_argument for a client's context.
  [[nodiscard]] static TlsStream accept(const TlsContext& context, TcpStream stream);

  /// Performs the client's side, likewise. The certificate has to be for `host`, which is an address or a name. A name
  /// is also sent to the server (SNI).
  [[nodiscard]] static TlsStream connect(const TlsContext& context, TcpStream stream, std::string_view host);

  /// TcpStream::connect(), and then the handshake. `timeout` covers both, and no later call.
  [[nodiscard]] static TlsStream connect(const TlsContext& context, std::string_view host, std::uint16_t port,
                                         Duration timeout = Duration::forever());

  /// Waits for at least one byte, and returns how many it stored. Returns 0 once the peer has closed the stream
  /// properly, and for an empty buffer. Throws TlsTruncated if the connection has ended without that.
  [[nodiscard]] std::size_t read(std::span<std::byte> buffer);
  [[nodiscard]] std::size_t read(std::span<char> buffer) { return read(std::as_writable_bytes(buffer)); }

  /// Sends up to one record, and returns how many of `bytes` it took. A call that throws Timeout or Cancelled has taken
  /// none. Encryption cannot be undone, so if the timeout or the stop comes after it, the call returns normally. The
  /// rest of the record is then sent by the next write, which may be empty, or when the stream is shut down or closed.
  [[nodiscard]] std::size_t write(std::span<const std::byte> bytes);
  [[nodiscard]] std::size_t write(std::string_view text) { return write(std::as_bytes(std::span(text))); }

  /// Waits until the system has taken every byte. A call that throws may have sent some.
  void write_all(std::span<const std::byte> bytes);
  void write_all(std::string_view text) { write_all(std::as_bytes(std::span(text))); }

  /// Ends the peer's input with a close_notify. Reading goes on. It is a write, and may wait as one.
  void shutdown_write();

  /// As a TcpStream's.
  void set_timeout(Duration limit) noexcept;
  void set_no_delay(bool enabled);
  [[nodiscard]] SocketAddress local_address() const;
  [[nodiscard]] SocketAddress peer_address() const;
  [[nodiscard]] int native_handle() const noexcept;
  [[nodiscard]] bool is_open() const noexcept { return native_handle() >= 0; }

  /// What the handshake negotiated. Each is empty if it was not negotiated, or if the stream has been moved from.
  [[nodiscard]] std::string version() const;       ///< Such as "TLSv1.3".
  [[nodiscard]] std::string alpn() const;          ///< The application protocol.
  [[nodiscard]] std::string server_name() const;   ///< The name that the client asked for.
  [[nodiscard]] std::string peer_subject() const;  ///< Of the peer's verified certificate, such as "CN=billing,O=Shop".

  /// Sends a close_notify, waiting up to five seconds for room, and then closes as a TcpStream does. It sends none if
  /// a write is under way, the last write_all() threw, or the calling task has been asked to stop.
  void close() noexcept;

 private:
  explicit TlsStream(std::shared_ptr<detail::TlsSession> session) noexcept : session_(std::move(session)) {}

  [[nodiscard]] static TlsStream start(const TlsContext& context, TcpStream stream, const std::string& host,
                                       Deadline deadline);
  [[nodiscard]] std::shared_ptr<detail::TlsSession> session() const;

  std::shared_ptr<detail::TlsSession> session_;  // each call copies it, since a closer may destroy the stream meanwhile
  int exceptions_at_start_ = std::uncaught_exceptions();
};

}  // namespace bobbin
