#pragma once

#include <string>
#include <system_error>

namespace bobbin {

/// A file of certificates or a key cannot be used, a handshake failed, or the peer broke the protocol. what() names the
/// file or the check. It is a std::system_error, so code that handles a failed TcpStream handles this too.
struct TlsError : std::system_error {
  explicit TlsError(const std::string& what, std::errc code = std::errc::protocol_error)
      : std::system_error(std::make_error_code(code), what) {}
};

/// The connection ended without the peer's close_notify, so an attacker on the path may have cut its data short.
struct TlsTruncated : TlsError {
  TlsTruncated()
      : TlsError("the TLS stream was truncated: the connection ended with no close_notify",
                 std::errc::connection_aborted) {}
};

}  // namespace bobbin
