// Usage: tls_echo CERTIFICATE_FILE KEY_FILE
// Both ends of a TLS connection. The certificate is for 127.0.0.1. See docs/tls.md.

#include <array>
#include <cstdlib>
#include <iostream>
#include <string>

#include <bobbin/bobbin.hpp>
#include <bobbin/tls.hpp>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: tls_echo CERTIFICATE_FILE KEY_FILE\n";
    return 2;
  }
  const auto identity = bobbin::TlsContext::server({.certificate_file = argv[1], .key_file = argv[2]});
  auto listener = bobbin::TcpListener::bind("127.0.0.1", 0);
  const auto server = bobbin::start_virtual_thread([&] {
    auto client = bobbin::TlsStream::accept(identity, listener.accept());
    std::array<char, 1024> bytes{};
    while (const std::size_t size = client.read(bytes)) client.write_all({bytes.data(), size});
  });

  const auto context = bobbin::TlsContext::client({.roots_file = argv[1]});
  auto stream = bobbin::TlsStream::connect(context, "127.0.0.1", listener.port());
  stream.write_all("hello");
  stream.shutdown_write();

  std::string reply;
  std::array<char, 1024> buffer{};
  while (const std::size_t size = stream.read(buffer)) reply.append(buffer.data(), size);
  std::cout << reply << " over " << stream.version() << '\n';
  return reply == "hello" ? EXIT_SUCCESS : EXIT_FAILURE;
}
