#include "diag/control/control_listener.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "base/system_files.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "diag/control/control_address.hpp"
#include "net/open_socket.hpp"
#include "net/unix_path.hpp"

namespace bobbin::detail {
namespace {

constexpr int kBacklog = 64;

// Anybody can make a folder or a link of that name in /tmp, and could then swap the socket for their own.
void claim_folder(const std::string& folder) {
  const long made = system_call(SYS_mkdirat, AT_FDCWD, folder.c_str(), S_IRWXU);
  if (made < 0 && made != -EEXIST) throw_system_error(error_of(made), "cannot make " + in_quotes(folder));
  if (sole_user_of(folder) != system_call(SYS_geteuid)) {
    throw_system_error(EACCES, in_quotes(folder) + " is not a folder of this user's alone");
  }
}

// Tests the socket itself: containers can share a folder, so a pid that is unknown here may be alive in another.
void remove_if_stale(const std::string& path) {
  if (UnixAddress(path).is_stale()) system_call(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
}

ino_t inode_of_socket(int descriptor) noexcept {
  struct stat status{};
  return system_call(SYS_fstat, descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

ControlListener::ControlListener(std::string path)
    : path_(std::move(path)),
      socket_(open_socket(AF_UNIX, SOCK_STREAM), "cannot open the control socket"),
      inode_(inode_of_socket(descriptor())) {
  const UnixAddress address(path_);
  claim_folder(folder());
  remove_if_stale(path_);
  long result = address.bind(descriptor());
  // systemd-tmpfiles deletes an old socket that it cannot see in use, as under PrivateTmp, unless it is sticky.
  if (result == 0) result = system_call(SYS_fchmodat, AT_FDCWD, path_.c_str(), S_ISVTX | S_IRUSR | S_IWUSR);
  if (result == 0) result = system_call(SYS_listen, descriptor(), kBacklog);
  if (result < 0) throw_system_error(error_of(result), "cannot listen at " + in_quotes(path_));
}

ControlListener::~ControlListener() {
  remove_file();
  abandon();
}

bool ControlListener::is_intact() const noexcept { return inode_of_socket(descriptor()) == inode_; }

void ControlListener::remove_file() const noexcept {
  if (system_call(SYS_getpid) == process_) system_call(SYS_unlinkat, AT_FDCWD, path_.c_str(), 0);
}

void ControlListener::abandon() noexcept {
  if (is_intact()) system_call(SYS_close, descriptor());
  socket_.release();
}

void ControlListener::sweep_folder() const {
  constexpr std::string_view kSuffix = ".sock";
  for (const std::string& name : list_folder(folder())) {
    if (!name.ends_with(kSuffix)) continue;
    const auto process = parse_positive(std::string_view(name).substr(0, name.size() - kSuffix.size()));
    if (process && *process <= INT32_MAX && system_call(SYS_kill, *process, 0) == -ESRCH) {
      remove_if_stale(folder() + '/' + name);
    }
  }
}

}  // namespace bobbin::detail
