#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <optional>

// The sockets that came from another process, which may still be using them. They are known by their inodes, which
// duplicates share and the next file with the same number does not.

namespace bobbin::detail {

/// Nothing unless `number` is an open socket.
[[nodiscard]] std::optional<ino_t> socket_inode(int number) noexcept;

[[nodiscard]] bool is_foreign_socket(ino_t inode) noexcept;

/// For start-up, before the program can have made a socket of its own.
void note_inherited_sockets() noexcept;

/// For a message that has just been received, and may have brought descriptors.
void note_received_sockets(msghdr& message) noexcept;

}  // namespace bobbin::detail
