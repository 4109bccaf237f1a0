#pragma once

#include <cstdint>
#include <string>

namespace bobbin {

/// One end of a connection.
struct SocketAddress {
  /// A numeric address that connect() and bind() accept: "127.0.0.1", "::1" or "fe80::1%2". An IPv4 client of an IPv6
  /// listener appears in its IPv4 form.
  std::string host{};

  std::uint16_t port = 0;

  /// "127.0.0.1:80" or "[::1]:80".
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const SocketAddress&, const SocketAddress&) = default;
};

}  // namespace bobbin
