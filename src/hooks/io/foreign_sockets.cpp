#include "hooks/io/foreign_sockets.hpp"

#include <sys/stat.h>

#include <cstring>
#include <new>
#include <optional>
#include <set>
#include <string>

#include <bobbin/base/detail/lock.hpp>

#include "base/errno_keeper.hpp"
#include "base/system_files.hpp"
#include "base/text.hpp"
#include "hooks/caller.hpp"
#include "hooks/libc.hpp"

namespace bobbin::detail {
namespace {

using Inodes = std::set<ino_t>;

constexpr std::size_t kFewestBetweenSweeps = 1024;

constinit Lock foreign_lock;
constinit Inodes* foreign BOBBIN_GUARDED_BY(foreign_lock) = nullptr;  // made at start-up, and never destroyed
constinit std::size_t sweep_at BOBBIN_GUARDED_BY(foreign_lock) = kFewestBetweenSweeps;

Inodes open_sockets() {
  Inodes inodes;
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (const auto inode = socket_inode(static_cast<int>(parse_positive(name).value_or(0)))) inodes.insert(*inode);
  }
  return inodes;
}

// Nothing announces the close of a socket's last duplicate, so those that have gone are swept out now and then.
void note_foreign(ino_t inode) {
  Inodes gone;
  {
    const LockGuard guard(foreign_lock);
    if (foreign == nullptr) return;  // start-up will find it
    foreign->insert(inode);
    if (foreign->size() < sweep_at) return;
    gone = *foreign;
    sweep_at = 2 * foreign->size();
  }
  const Inodes open = open_sockets();
  const LockGuard guard(foreign_lock);
  for (const ino_t candidate : gone) {
    if (!open.contains(candidate)) foreign->erase(candidate);
  }
  sweep_at = foreign->size() + open.size() + kFewestBetweenSweeps;
}

}  // namespace

std::optional<ino_t> socket_inode(int number) noexcept {
  struct stat status{};
  if (outcome_of([&] { return fstat(number, &status); }) != 0 || !S_ISSOCK(status.st_mode)) return std::nullopt;
  return status.st_ino;
}

bool is_foreign_socket(ino_t inode) noexcept {
  const LockGuard guard(foreign_lock);
  return foreign->contains(inode);
}

void note_inherited_sockets() noexcept {
  auto* inherited = new Inodes(open_sockets());  // NOLINT(bugprone-unhandled-exception-at-new): before main()
  const LockGuard guard(foreign_lock);
  foreign = inherited;
}

void note_received_sockets(msghdr& message) noexcept try {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS || !may_lock_reactor()) continue;
    const ErrnoKeeper keeper;
    for (std::size_t end = sizeof(int); CMSG_LEN(end) <= part->cmsg_len; end += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(part) + end - sizeof(int), sizeof number);
      if (const std::optional<ino_t> inode = socket_inode(number)) note_foreign(*inode);
    }
  }
} catch (const std::bad_alloc&) {
  // The message has been received and cannot be refused. A stop will treat its sockets as this process's own.
}

}  // namespace bobbin::detail
