#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <bobbin/base/time.hpp>

namespace bobbin {
namespace detail {
class TlsSettings;
}

/// Both files are PEM. The first holds the certificate and then its chain. The key has no passphrase.
struct TlsIdentity {
  std::string certificate_file{};
  std::string key_file{};
};

struct TlsServerOptions {
  /// As in TlsIdentity. Both are required.
  std::string certificate_file{};
  std::string key_file{};

  /// If set, every client has to show a certificate that leads to one in this PEM file.
  std::string client_roots_file{};

  /// The application protocols that it speaks (ALPN), best first. A client that offers only others is refused.
  std::vector<std::string> alpn{};

  /// For a client that asks for a name (SNI) that the first certificate does not cover: the first of these that does.
  std::vector<TlsIdentity> other_identities{};

  /// Above zero.
  Duration handshake_timeout = std::chrono::seconds(10);

  /// For dumps and metrics.
  std::string name = "server";
};

struct TlsClientOptions {
  /// A PEM file of the certificates to trust, in place of the system's.
  std::string roots_file{};

  /// As in TlsIdentity, for a server that asks for a certificate. Both or neither.
  std::string certificate_file{};
  std::string key_file{};

  /// The application protocols to offer (ALPN), best first.
  std::vector<std::string> alpn{};

  /// Above zero.
  Duration handshake_timeout = std::chrono::seconds(10);

  /// For dumps and metrics.
  std::string name = "client";
};

/// The certificates and settings of any number of connections, which speak TLS 1.2 or later. Making one reads its files
/// and is slow, so keep it. Copies are cheap and share it. Thread-safe.
class TlsContext {
 public:
  /// Both throw std::invalid_argument, naming the field, for options that make no sense, and TlsError, naming the file,
  /// for one that cannot be used.
  [[nodiscard]] static TlsContext server(const TlsServerOptions& options);

  /// A client always verifies the server's chain, and that the certificate is for the host.
  [[nodiscard]] static TlsContext client(const TlsClientOptions& options = {});

  // There is no move, so none is ever empty.
  TlsContext(const TlsContext&) = default;
  TlsContext& operator=(const TlsContext&) = default;
  ~TlsContext() = default;

  [[nodiscard]] bool is_server() const noexcept;

 private:
  friend class TlsStream;
  explicit TlsContext(std::shared_ptr<detail::TlsSettings> settings) noexcept : settings_(std::move(settings)) {}

  std::shared_ptr<detail::TlsSettings> settings_;
};

}  // namespace bobbin
