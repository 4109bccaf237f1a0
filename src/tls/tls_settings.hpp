#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include <bobbin/tls/tls_context.hpp>

#include "metrics/component.hpp"
#include "tls/openssl.hpp"

namespace bobbin::detail {

/// What the copies of a TlsContext, and their streams, share. Thread-safe.
class TlsSettings {
 public:
  explicit TlsSettings(const TlsServerOptions& options);
  explicit TlsSettings(const TlsClientOptions& options);

  [[nodiscard]] bool is_server() const noexcept { return is_server_; }
  [[nodiscard]] Duration handshake_timeout() const noexcept { return handshake_timeout_; }
  [[nodiscard]] OpenSslPtr<SSL> new_connection() const { return own_or_throw(SSL_new(contexts_.front().get())); }

  void count_handshake(bool has_succeeded) noexcept {
    (has_succeeded ? handshakes_ : failed_handshakes_).fetch_add(1, std::memory_order_relaxed);
  }

 private:
  TlsSettings(bool is_server, const std::string& name, Duration handshake_timeout, std::string alpn);

  void add_server_context(const TlsIdentity& identity, const std::string& client_roots_file);
  static int choose_identity(SSL* connection, int* alert, void* settings);
  static int choose_protocol(SSL* connection, const unsigned char** chosen, unsigned char* chosen_size,
                             const unsigned char* offered, unsigned offered_size, void* settings);

  bool is_server_;
  Duration handshake_timeout_;
  std::string alpn_;                           // as on the wire: each name after its length
  std::vector<OpenSslPtr<SSL_CTX>> contexts_;  // one for each identity; a connection starts with the first
  std::atomic<std::uint64_t> handshakes_{0};
  std::atomic<std::uint64_t> failed_handshakes_{0};
  Component component_;
};

}  // namespace bobbin::detail
