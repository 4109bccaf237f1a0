#include "hooks/io/socket_role.hpp"

#include <unistd.h>

#include <optional>

#include "base/system_call.hpp"
#include "hooks/io/foreign_sockets.hpp"

namespace bobbin::detail {
namespace {

int option_of(int socket, int name) noexcept {
  int value = -1;
  socklen_t size = sizeof value;
  system_call(SYS_getsockopt, socket, SOL_SOCKET, name, &value, &size);
  return value;
}

// `call` is getsockname() or getpeername(). Nothing if that end does not exist.
std::optional<socklen_t> address_size(long call, int socket) noexcept {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  return system_call(call, socket, &address, &size) == 0 ? std::optional(size) : std::nullopt;
}

// A connection through a listener has that listener's name at one end.
bool is_one_of_a_pair(int socket) noexcept {
  return address_size(SYS_getsockname, socket) == sizeof(sa_family_t) &&
         address_size(SYS_getpeername, socket) == sizeof(sa_family_t);
}

SocketRole role_of_open(int number) noexcept {
  const std::optional<ino_t> inode = socket_inode(number);
  if (!inode) return SocketRole::kOther;
  if (option_of(number, SO_ACCEPTCONN) == 1) return SocketRole::kListener;
  const bool is_local = option_of(number, SO_DOMAIN) == AF_UNIX;
  if (number <= STDERR_FILENO || (is_local && is_one_of_a_pair(number))) return SocketRole::kOther;
  const int type = option_of(number, SO_TYPE);
  if (type != SOCK_STREAM && (type != SOCK_SEQPACKET || !is_local)) return SocketRole::kDatagram;
  if (is_foreign_socket(*inode)) return SocketRole::kOther;
  return address_size(SYS_getpeername, number) ? SocketRole::kConnection : SocketRole::kConnecting;
}

}  // namespace

SocketRole role_of(const Descriptor& descriptor) noexcept {
  SocketRole role = SocketRole::kOther;
  descriptor.use([&](int number) {
    role = role_of_open(number);
    return 0L;
  });
  return role;
}

}  // namespace bobbin::detail
