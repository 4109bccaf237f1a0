#include "hooks/socket_role.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/never_destroyed.hpp"
#include "base/system_call.hpp"
#include "base/system_files.hpp"
#include "base/text.hpp"
#include "hooks/caller.hpp"
#include "hooks/libc.hpp"

namespace bobbin::detail {
namespace {

// By inode, which their duplicates share. Written before any task runs.
constinit NeverDestroyed<std::vector<ino_t>> inherited_sockets;

std::optional<ino_t> socket_inode(int number) noexcept {
  struct stat status{};
  if (outcome_of([&] { return fstat(number, &status); }) != 0 || !S_ISSOCK(status.st_mode)) return std::nullopt;
  return status.st_ino;
}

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

SocketRole role_of_open(int number, bool was_received) noexcept {
  const std::optional<ino_t> inode = socket_inode(number);
  if (!inode) return SocketRole::kOther;
  if (option_of(number, SO_ACCEPTCONN) == 1) return SocketRole::kListener;
  const bool is_local = option_of(number, SO_DOMAIN) == AF_UNIX;
  if (number <= STDERR_FILENO || (is_local && is_one_of_a_pair(number))) return SocketRole::kOther;
  const int type = option_of(number, SO_TYPE);
  if (type != SOCK_STREAM && (type != SOCK_SEQPACKET || !is_local)) return SocketRole::kDatagram;
  if (was_received || std::ranges::binary_search(*inherited_sockets, *inode)) return SocketRole::kOther;
  return address_size(SYS_getpeername, number) ? SocketRole::kConnection : SocketRole::kConnecting;
}

}  // namespace

SocketRole role_of(const Descriptor& descriptor) noexcept {
  SocketRole role = SocketRole::kOther;
  descriptor.use([&](int number) {
    role = role_of_open(number, descriptor.notes().was_received.load(std::memory_order_relaxed));
    return 0L;
  });
  return role;
}

void note_inherited_sockets() noexcept {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const auto number = static_cast<int>(parse_positive(name).value_or(0));
    if (const std::optional<ino_t> inode = socket_inode(number)) inherited_sockets->push_back(*inode);
  }
  std::ranges::sort(*inherited_sockets);
}

void note_received_sockets(msghdr& message) noexcept {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS || !may_lock_reactor()) continue;
    for (std::size_t end = sizeof(int); CMSG_LEN(end) <= part->cmsg_len; end += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(part) + end - sizeof(int), sizeof number);
      if (const std::optional<Descriptor> descriptor = Descriptor::borrow(number)) {
        descriptor->notes().was_received.store(true, std::memory_order_relaxed);
      }
    }
  }
}

}  // namespace bobbin::detail
