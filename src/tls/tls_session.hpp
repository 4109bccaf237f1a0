#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include <bobbin/net/tcp_stream.hpp>
#include <bobbin/sync/mutex.hpp>

#include "net/socket_call.hpp"
#include "tls/tls_settings.hpp"

// OpenSSL lets only one thread at a time use a connection, so it never touches the socket: it reads and writes two
// buffers in memory, under a lock. The reader and the writer move bytes between those and the socket, and wait, without
// that lock. Whatever a stop or a timeout interrupts stays in the buffers for the next call.
//
// After the handshake, only the writer sends. Anything that OpenSSL writes during a read waits for the next write.

namespace bobbin::detail {

/// What the handshake negotiated.
struct TlsNegotiated {
  std::string version{};
  std::string alpn{};
  std::string server_name{};
  std::string peer_subject{};
};

/// The state behind a TlsStream, whose header has the contracts.
class TlsSession {
 public:
  TlsSession(std::shared_ptr<TlsSettings> settings, TcpStream stream);

  /// `host` is empty on a server.
  void handshake(const std::string& host, Duration limit);

  [[nodiscard]] std::size_t read(std::span<std::byte> buffer);
  [[nodiscard]] std::size_t write(std::span<const std::byte> bytes);
  void write_all(std::span<const std::byte> bytes);
  void shutdown_write();

  /// Sends a close_notify, under the conditions of TlsStream::close(). The caller then closes the socket.
  void end_output() noexcept;

  [[nodiscard]] TcpStream& stream() noexcept { return stream_; }
  [[nodiscard]] const TlsNegotiated& negotiated() const noexcept { return negotiated_; }

 private:
  static constexpr std::size_t kLargestRecord = SSL3_RT_MAX_PLAIN_LENGTH;
  using Ciphertext = std::array<std::byte, SSL3_RT_MAX_PACKET_SIZE>;

  void expect_host(const std::string& host);
  void run_handshake(const std::string& action, Duration limit);
  void record_negotiated();

  /// Returns SSL_get_error() for `call`, unless that is a failure: then it throws TlsError, as do all later calls.
  [[nodiscard]] int use_openssl(std::string_view action, FunctionRef<int(SSL*)> call);

  /// Whether a read is sure to need more bytes from the socket.
  [[nodiscard]] bool has_nothing_to_read();

  /// Moves some bytes from the socket to OpenSSL, and returns how many: none at the end of the connection.
  [[nodiscard]] std::size_t receive(SocketCall& call);

  // For the holder of `writer_`.

  /// use_openssl() for a call that makes a record.
  void make_record(std::string_view action, Duration limit, FunctionRef<int(SSL*)> call);
  [[nodiscard]] std::size_t encrypt(std::span<const std::byte> bytes);
  void flush(SocketCall& call);
  void send_close_notify(Duration limit);

  const std::shared_ptr<TlsSettings> settings_;
  TcpStream stream_;
  TlsNegotiated negotiated_;

  Mutex openssl_;  // guards the next four. It is a Mutex because OpenSSL's own locks may park
  OpenSslPtr<SSL> connection_;
  BIO* input_ = nullptr;  // the connection owns both
  BIO* output_ = nullptr;
  std::string failure_;  // empty until there is one

  Mutex reader_;  // guards the socket's input, which make_record() sometimes has to read too
  std::unique_ptr<Ciphertext> received_;

  Mutex writer_;  // guards the rest, against a close() from another thread
  std::string unsent_;
  std::size_t sent_ = 0;
  bool is_write_unfinished_ = false;
  bool has_ended_output_ = false;
};

}  // namespace bobbin::detail
