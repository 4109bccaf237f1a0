#pragma once

#include <string>
#include <string_view>

#include <bobbin/http/headers.hpp>
#include <bobbin/net/socket_address.hpp>

namespace bobbin::http {

struct Request {
  std::string method{};  ///< Such as "GET".
  std::string target{};  ///< Such as "/orders?page=2", not decoded. The scheme and host of a full URL are left out.
  std::string body{};    ///< Whole, and without the framing of chunks.
  Headers headers{};     ///< Without a chunked body's trailer, which is dropped.

  SocketAddress peer{};
  std::string peer_subject{};  ///< Of the client's verified certificate, if the server's TlsContext asks for one.

  /// The target before its first '?', and after it.
  [[nodiscard]] std::string_view path() const noexcept { return std::string_view(target).substr(0, target.find('?')); }
  [[nodiscard]] std::string_view query() const noexcept {
    return path().size() < target.size() ? std::string_view(target).substr(path().size() + 1) : std::string_view();
  }
};

/// The server writes Content-Length, Transfer-Encoding and Connection itself, and drops those in `headers`. It honours
/// only `Connection: close`, and the Content-Length of a reply to HEAD that has no body. It adds a Date, and for a body
/// `Content-Type: text/plain; charset=utf-8`, unless `headers` has them.
struct Response {
  unsigned status = 200;  ///< From 200 to 599.
  std::string body{};     ///< Not sent in reply to HEAD, nor with 204, 205 or 304.
  Headers headers{};
};

}  // namespace bobbin::http
