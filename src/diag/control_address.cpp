#include "diag/control_address.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>

#include <fmt/format.h>

#include "base/failure.hpp"
#include "base/settings.hpp"
#include "base/system_call.hpp"
#include "base/terminal.hpp"

namespace bobbin::detail {

std::string control_folder(uid_t user) { return fmt::format("{}/bobbin-{}", control_dir_setting(), user); }

std::string control_path(uid_t user, pid_t process) { return fmt::format("{}/{}.sock", control_folder(user), process); }

std::optional<uid_t> sole_user_of(const std::string& folder) noexcept {
  struct stat status{};
  const bool is_private = system_call(SYS_newfstatat, AT_FDCWD, folder.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                          S_ISDIR(status.st_mode) && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  return is_private ? std::optional(status.st_uid) : std::nullopt;
}

sockaddr_un unix_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path) throw_system_error(ENAMETOOLONG, "cannot use " + in_quotes(path));
  path.copy(address.sun_path, path.size());
  return address;
}

long connect_to_path(const std::string& path) {
  const sockaddr_un address = unix_address(path);
  const long socket = system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket < 0) return socket;
  const long result = system_call(SYS_connect, socket, &address, sizeof address);
  if (result == 0) return socket;
  system_call(SYS_close, socket);
  return result;
}

}  // namespace bobbin::detail
