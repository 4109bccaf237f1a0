#include "net/socket.hpp"

#include <cerrno>
#include <string>

#include "net/happens_before.hpp"

namespace bobbin::detail {

void DeleteSocket::operator()(Socket* socket) const noexcept {
  before_sending();  // the end of the stream
  delete socket;
}

long open_socket(int family) noexcept {
  return system_call(SYS_socket, family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

long set_flag(int number, int level, int option, bool enabled) noexcept {
  const int value = enabled ? 1 : 0;
  return system_call(SYS_setsockopt, number, level, option, &value, sizeof value);
}

SocketAddress local_address_of(const Descriptor& descriptor) {
  Endpoint local;
  const auto ask = [&](int number) { return system_call(SYS_getsockname, number, local.data(), local.size_to_fill()); };
  check_socket_result(descriptor.use(ask), "cannot get a socket's address");
  return local.to_address();
}

void check_socket_result(long result, std::string_view action) {
  if (result >= 0) return;
  if (result == -EBADF) throw_system_error(EBADF, std::string(action) + " (the socket is closed)");
  throw_system_error(error_of(result), action);
}

}  // namespace bobbin::detail
