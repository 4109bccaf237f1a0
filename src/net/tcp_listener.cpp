#include <bobbin/net/tcp_listener.hpp>

#include "net/bind.hpp"
#include "net/socket_call.hpp"

namespace bobbin {

TcpListener TcpListener::bind(std::string_view host, std::uint16_t port, ListenOptions options) {
  return TcpListener(detail::bind_to_host(SOCK_STREAM, host, port, options));
}

TcpStream TcpListener::accept() {
  detail::SocketCall call(socket(), detail::Direction::kRead, detail::kCannotAccept);
  detail::enter_socket_call();
  detail::Endpoint peer;
  return TcpStream(call.accept(&peer));
}

SocketAddress TcpListener::local_address() const { return local_address_of(descriptor_of(socket())); }

}  // namespace bobbin
