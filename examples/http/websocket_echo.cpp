// Both ends of a WebSocket, in Beast's blocking calls over a TcpStream. A TlsStream or a UnixStream does as well.

#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>

#include <boost/beast/core.hpp>
#include <boost/beast/websocket.hpp>

#include <bobbin/asio.hpp>
#include <bobbin/bobbin.hpp>

namespace {

namespace beast = boost::beast;
using WebSocket = beast::websocket::stream<bobbin::AsioStream<bobbin::TcpStream>, false>;  // false: no compression

void echo(bobbin::TcpStream client) {
  WebSocket socket(std::move(client));
  socket.accept();
  for (beast::flat_buffer message;; message.clear()) {
    beast::error_code error;
    socket.read(message, error);
    if (error == beast::websocket::error::closed) return;
    if (error) throw beast::system_error(error);
    socket.text(socket.got_text());
    socket.write(message.data());
  }
}

}  // namespace

int main() {
  auto listener = bobbin::TcpListener::bind("127.0.0.1", 0);
  auto threads = bobbin::virtual_thread_per_task_executor();
  auto server = threads.submit([&] { echo(listener.accept()); });

  WebSocket socket(bobbin::TcpStream::connect("127.0.0.1", listener.port()));
  socket.handshake("127.0.0.1", "/");
  socket.write(boost::asio::buffer(std::string("hello")));
  beast::flat_buffer reply;
  socket.read(reply);
  socket.close(beast::websocket::close_code::normal);
  server.get();

  const std::string text = beast::buffers_to_string(reply.data());
  std::cout << text << '\n';
  return text == "hello" ? EXIT_SUCCESS : EXIT_FAILURE;
}
