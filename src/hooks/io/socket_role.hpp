#pragma once

#include <cstdint>

#include "reactor/descriptor.hpp"

// The kind of socket, which decides what a stop request does to a wait for it. The kernel is asked when a stop needs to
// know, so connect() and accept() keep no record, and duplicates need none.

namespace bobbin::detail {

enum class SocketRole : std::uint8_t {
  kConnection,  // a stream socket that this process connected or accepted
  kConnecting,  // such a socket with no peer yet
  kListener,
  kDatagram,
  kOther,  // not a socket, one of a pair, a standard stream, or a connection that another process made
};

[[nodiscard]] SocketRole role_of(const Descriptor& descriptor) noexcept;

}  // namespace bobbin::detail
