#include <netinet/tcp.h>

#include <bobbin/net/tcp_stream.hpp>

#include "net/connect.hpp"
#include "net/resolver.hpp"
#include "net/socket_call.hpp"

namespace bobbin {

TcpStream TcpStream::connect(std::string_view host, std::uint16_t port, Duration timeout) {
  detail::enter_socket_call();
  const Deadline deadline = deadline_after(timeout);
  return TcpStream(detail::connect_to_any(detail::resolve(host, port, deadline), deadline));
}

void TcpStream::set_no_delay(bool enabled) {
  const auto set = [&](int number) { return detail::set_flag(number, IPPROTO_TCP, TCP_NODELAY, enabled); };
  detail::check_socket_result(descriptor_of(socket()).use(set), "cannot set TCP_NODELAY");
}

SocketAddress TcpStream::local_address() const { return local_address_of(descriptor_of(socket())); }

SocketAddress TcpStream::peer_address() const {
  if (!is_open()) detail::check_socket_result(-EBADF, "cannot get a peer's address");
  return socket()->peer.to_address();
}

}  // namespace bobbin
