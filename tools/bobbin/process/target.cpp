#include "process/target.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/system_files.hpp"
#include "base/text.hpp"
#include "diag/control/control_address.hpp"

namespace bobbin::tool {
namespace {

// What /proc/PID/status says.
struct Identity {
  pid_t process = 0;   // differs from the number asked for if that is a thread's
  pid_t inner_id = 0;  // as the process knows itself
  uid_t user = 0;      // effective
  char state = '?';
};

std::uint64_t number(std::string_view word) { return detail::parse_positive(word).value_or(0); }

Identity identify(pid_t process) {
  Identity identity{.process = process, .inner_id = process};
  const std::string status = detail::read_system_file(fmt::format("/proc/{}/status", process));
  for (const std::string_view line : detail::split(status, "\n")) {
    const auto words = detail::split(line, " \t");
    if (words.size() < 2) continue;
    if (words[0] == "State:") identity.state = words[1].front();
    if (words[0] == "Tgid:") identity.process = static_cast<pid_t>(number(words[1]));
    if (words[0] == "NSpid:") identity.inner_id = static_cast<pid_t>(number(words.back()));
    if (words[0] == "Uid:" && words.size() > 2) identity.user = static_cast<uid_t>(number(words[2]));
  }
  return identity;
}

// The id that the process has for its user, which differs from ours in a user namespace.
uid_t inner_user(const Identity& identity) {
  const std::string map = detail::read_system_file(fmt::format("/proc/{}/uid_map", identity.process));
  for (const std::string_view line : detail::split(map, "\n")) {
    const auto words = detail::split(line, " ");  // the first id inside, the first id outside, and how many
    if (words.size() != 3) continue;
    const std::uint64_t offset = identity.user - number(words[1]);
    if (offset < number(words[2])) return static_cast<uid_t>(number(words[0]) + offset);
  }
  return identity.user;
}

// If we share the process's user namespace, its uid_map refers to the parent namespace, so the id as we see it is tried
// too. So is root's, since the process may have opened its socket before giving up root.
std::vector<std::string> possible_paths(const Identity& identity) {
  std::vector<std::string> paths;
  for (const uid_t user : {inner_user(identity), identity.user, uid_t{0}}) {
    const std::string path = detail::control_path(user, identity.inner_id);
    paths.push_back(path);
    const std::string from_outside = fmt::format("/proc/{}/root{}", identity.process, path);
    if (from_outside.size() < sizeof sockaddr_un::sun_path) paths.push_back(from_outside);
  }
  return paths;
}

pid_t listener_of(const detail::OwnedDescriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

}  // namespace

detail::OwnedDescriptor connect_to(pid_t process) {
  if (process <= 0 || (kill(process, 0) != 0 && errno == ESRCH)) {
    throw Unreachable(fmt::format("there is no process {}", process));
  }
  const Identity identity = identify(process);
  if (identity.process != process) {
    throw Unreachable(fmt::format("{} is a thread; its process is {}", process, identity.process));
  }
  if (geteuid() != 0 && geteuid() != identity.user) {
    throw Unreachable(
        fmt::format("permission denied: process {} is another user's; ask as that user or as root", process));
  }
  for (const std::string& path : possible_paths(identity)) {
    const long result = detail::connect_to_path(path);
    if (result == -EAGAIN) throw std::runtime_error(fmt::format("process {} is not taking connections", process));
    if (result < 0) continue;
    detail::OwnedDescriptor socket(result, path);
    if (listener_of(socket) != process) continue;
    if (identity.state == 'T' || identity.state == 't') {
      throw std::runtime_error(fmt::format("process {} is stopped, so it cannot answer", process));
    }
    return socket;
  }
  if (identity.state == 'Z') throw Unreachable(fmt::format("process {} has ended", process));
  throw Unreachable(fmt::format(
      "process {} has no control socket in {}: it does not use bobbin, has not yet made an executor or a scheduler, or "
      "runs with another BOBBIN_CONTROL or BOBBIN_CONTROL_DIR",
      process, detail::control_folder(identity.user)));
}

}  // namespace bobbin::tool
