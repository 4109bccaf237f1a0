#include "diag/control/control_address.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "base/settings.hpp"
#include "base/system_call.hpp"
#include "net/open_socket.hpp"
#include "net/unix_path.hpp"

namespace bobbin::detail {

std::string control_folder(uid_t user) { return fmt::format("{}/bobbin-{}", control_dir_setting(), user); }

std::string control_path(uid_t user, pid_t process) { return fmt::format("{}/{}.sock", control_folder(user), process); }

std::optional<uid_t> sole_user_of(const std::string& folder) noexcept {
  struct stat status{};
  const bool is_private = system_call(SYS_newfstatat, AT_FDCWD, folder.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                          S_ISDIR(status.st_mode) && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  return is_private ? std::optional(status.st_uid) : std::nullopt;
}

long connect_to_path(const std::string& path) {
  const UnixAddress address(path);
  const long socket = open_socket(AF_UNIX, SOCK_STREAM);
  if (socket < 0) return socket;
  const long result = address.connect(static_cast<int>(socket));
  if (result == 0) return socket;
  system_call(SYS_close, socket);
  return result;
}

}  // namespace bobbin::detail
