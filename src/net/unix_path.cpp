#include "net/unix_path.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/system_call.hpp"
#include "base/terminal.hpp"
#include "net/open_socket.hpp"

namespace bobbin::detail {
namespace {

std::optional<struct stat> status_of_socket_file(const char* path) noexcept {
  struct stat status{};
  const bool is_socket =
      system_call(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(status.st_mode);
  return is_socket ? std::optional(status) : std::nullopt;
}

pid_t own_process() noexcept { return static_cast<pid_t>(system_call(SYS_getpid)); }

}  // namespace

UnixAddress::UnixAddress(std::string_view path) {
  if (path.empty()) throw std::invalid_argument("the path of a socket is empty");
  if (path.size() >= sizeof address_.sun_path) {
    throw std::invalid_argument("the path of a socket is longer than 107 bytes: " + in_quotes(path));
  }
  path.copy(address_.sun_path, path.size());
  if (path.starts_with('@')) address_.sun_path[0] = '\0';
  if (!is_abstract() && path.find('\0') != std::string_view::npos) {
    throw std::invalid_argument("the path " + in_quotes(path) + " holds a null character");
  }
  size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
}

long UnixAddress::bind(int socket) const noexcept { return system_call(SYS_bind, socket, &address_, size_); }

long UnixAddress::connect(int socket) const noexcept { return system_call(SYS_connect, socket, &address_, size_); }

// Probes with a datagram socket. A live stream socket answers that with EPROTOTYPE, even before it listens, and its
// owner sees no connection.
bool UnixAddress::is_stale() const noexcept {
  if (is_abstract() || !status_of_socket_file(address_.sun_path)) return false;
  const long probe = open_socket(AF_UNIX, SOCK_DGRAM);
  if (probe < 0) return false;
  const bool is_refused = connect(static_cast<int>(probe)) == -ECONNREFUSED;
  system_call(SYS_close, probe);
  return is_refused;
}

SocketFile::SocketFile(std::string path) noexcept : path_(std::move(path)), owner_(own_process()) {
  if (const auto status = status_of_socket_file(path_.c_str())) {
    device_ = status->st_dev;
    inode_ = status->st_ino;
  }
}

void SocketFile::remove() noexcept {
  if (owner_.exchange(0) != own_process()) return;
  const auto status = status_of_socket_file(path_.c_str());
  if (status && status->st_dev == device_ && status->st_ino == inode_) {
    system_call(SYS_unlinkat, AT_FDCWD, path_.c_str(), 0);
  }
}

}  // namespace bobbin::detail
