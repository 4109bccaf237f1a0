#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include <atomic>
#include <string>
#include <string_view>

namespace bobbin::detail {

/// The address of a Unix domain socket, as the kernel takes it.
class UnixAddress {
 public:
  /// `path` is abstract if it starts with '@' or a null. Throws std::invalid_argument if it is empty or too long, or is
  /// a file's and holds a null.
  explicit UnixAddress(std::string_view path);

  [[nodiscard]] bool is_abstract() const noexcept { return address_.sun_path[0] == '\0'; }

  /// Each returns 0 or a negated error number.
  [[nodiscard]] long bind(int socket) const noexcept;
  [[nodiscard]] long connect(int socket) const noexcept;

  /// Whether it names a socket file that no process has open.
  [[nodiscard]] bool is_stale() const noexcept;

 private:
  sockaddr_un address_{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t size_;
};

/// The file that a socket has just been bound to.
class SocketFile {
 public:
  explicit SocketFile(std::string path) noexcept;

  /// Does nothing the second time, in a forked child, or if the path has come to name another file. Thread-safe.
  void remove() noexcept;

 private:
  std::string path_;
  std::atomic<pid_t> owner_;  // 0 once removed
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace bobbin::detail
