#include <array>
#include <cstdlib>
#include <string_view>

#include <bobbin/http.hpp>
#include <bobbin/tls.hpp>

#if defined(OPENSSL_VERSION_MAJOR) || defined(BOOST_CONFIG_HPP) || defined(FMT_VERSION)
#error A header of a dependency has reached the user.
#endif

int main() {
  const bobbin::http::Server server({},
                                    [](const bobbin::http::Request&) { return bobbin::http::Response{.status = 201}; });
  auto client = bobbin::TcpStream::connect("127.0.0.1", server.port());
  client.write_all("GET / HTTP/1.0\r\n\r\n");
  std::array<char, 12> status{};
  if (std::string_view(status.data(), client.read(status)) != "HTTP/1.1 201") return EXIT_FAILURE;
  try {
    static_cast<void>(bobbin::TlsContext::client({.roots_file = "/nonexistent"}));
    return EXIT_FAILURE;
  } catch (const bobbin::TlsError&) {
    return EXIT_SUCCESS;
  }
}
