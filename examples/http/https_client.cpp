// Usage: https_client CERTIFICATE_FILE KEY_FILE
// Beast's HTTP client over a TlsStream, here to a server of its own. The certificate is for 127.0.0.1.

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include <bobbin/asio.hpp>
#include <bobbin/bobbin.hpp>
#include <bobbin/http.hpp>
#include <bobbin/tls.hpp>

namespace {

using namespace std::chrono_literals;
namespace beast = boost::beast;

std::string get(const bobbin::TlsContext& tls, const std::string& host, std::uint16_t port, const std::string& target) {
  bobbin::AsioStream stream(bobbin::TlsStream::connect(tls, host, port));

  beast::http::request<beast::http::empty_body> request(beast::http::verb::get, target, 11);
  request.set(beast::http::field::host, host);
  beast::http::write(stream, request);

  beast::flat_buffer unread;
  beast::http::response<beast::http::string_body> reply;
  beast::http::read(stream, unread, reply);
  return reply.body();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: https_client CERTIFICATE_FILE KEY_FILE\n";
    return 2;
  }
  const bobbin::http::Server server(
      {.tls = bobbin::TlsContext::server({.certificate_file = argv[1], .key_file = argv[2]})},
      [](const bobbin::http::Request& request) { return bobbin::http::Response{.body = "got " + request.target}; });

  const auto tls = bobbin::TlsContext::client({.roots_file = argv[1]});
  const std::string body =
      bobbin::with_timeout(30s, [&] { return get(tls, "127.0.0.1", server.port(), "/orders/42"); });
  std::cout << body << '\n';
  return body == "got /orders/42" ? EXIT_SUCCESS : EXIT_FAILURE;
}
