#pragma once

#include <sys/socket.h>

#include <cstdint>

#include "reactor/descriptor.hpp"

// What a descriptor is to a stop request. The kernel is asked when a stop needs to know, so connect() and accept() keep
// no record, and duplicates need none. Only the sockets that came from another process are noted.

namespace bobbin::detail {

enum class SocketRole : std::uint8_t {
  kConnection,  // a stream socket that this process connected or accepted
  kConnecting,  // one that is on its way to be that
  kListener,
  kDatagram,
  kOther,  // not a socket, one of a pair, a standard stream, or a connection that another process made
};

[[nodiscard]] SocketRole role_of(const Descriptor& descriptor) noexcept;

/// For start-up, before the program can have made a socket of its own.
void note_inherited_sockets() noexcept;

/// For a message that has just been received, and may have brought descriptors.
void note_received_sockets(msghdr& message) noexcept;

}  // namespace bobbin::detail
