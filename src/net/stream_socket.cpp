#include <bobbin/net/stream_socket.hpp>

#include "net/happens_before.hpp"
#include "net/socket_call.hpp"

namespace bobbin {

using detail::Direction;
using detail::SocketCall;

std::size_t StreamSocket::read(std::span<std::byte> buffer) {
  SocketCall call(socket(), Direction::kRead, detail::kCannotRead);
  detail::enter_socket_call();
  return call.receive(buffer);
}

std::size_t StreamSocket::write(std::span<const std::byte> bytes) {
  SocketCall call(socket(), Direction::kWrite, detail::kCannotWrite);
  detail::enter_socket_call();
  return call.send(bytes);
}

void StreamSocket::write_all(std::span<const std::byte> bytes) {
  SocketCall call(socket(), Direction::kWrite, detail::kCannotWrite);
  do {
    detail::enter_socket_call();
    bytes = bytes.subspan(call.send(bytes));
  } while (!bytes.empty());
}

void StreamSocket::shutdown_write() {
  detail::before_sending();
  const auto shut_down = [](int number) { return detail::system_call(SYS_shutdown, number, SHUT_WR); };
  const long result = descriptor_of(socket()).use(shut_down);
  // A connection that has ended has no output left to end.
  if (result != -ENOTCONN) detail::check_socket_result(result, "cannot shut down a socket");
}

}  // namespace bobbin
