// An echo server with a virtual thread for each connection, and one client to try it.

#include <array>
#include <iostream>
#include <string>

#include <bobbin/bobbin.hpp>

namespace {

void echo(bobbin::TcpStream& client) {
  std::array<char, 1024> buffer{};
  while (const std::size_t size = client.read(buffer)) client.write_all({buffer.data(), size});
}

}  // namespace

int main() {
  auto listener = bobbin::TcpListener::bind("127.0.0.1", 0);  // 0: any free port
  auto server = bobbin::start_virtual_thread([&] {            // stopped and joined when main returns
    for (;;) bobbin::start_virtual_thread([client = listener.accept()]() mutable { echo(client); }).detach();
  });

  auto stream = bobbin::TcpStream::connect("127.0.0.1", listener.port());
  stream.write_all("hello");
  stream.shutdown_write();
  std::string reply;
  std::array<char, 64> buffer{};
  while (const std::size_t size = stream.read(buffer)) reply.append(buffer.data(), size);
  std::cout << reply << '\n';
  return reply == "hello" ? 0 : 1;
}
