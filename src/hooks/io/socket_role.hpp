#pragma once

#include <cstdint>

#include "reactor/descriptor.hpp"

// What a descriptor is to a stop request. The kernel is asked when a stop needs to know, so connect() and accept() keep
// no record, and duplicates need none.

namespace bobbin::detail {

enum class SocketRole : std::uint8_t {
  kConnection,  // a stream socket that this process connected or accepted
  kConnecting,  // one that is on its way to be that
  kListener,
  kDatagram,
  kOther,  // not a socket, one of a pair, a standard stream, or a connection that another process made
};

[[nodiscard]] SocketRole role_of(const Descriptor& descriptor) noexcept;

}  // namespace bobbin::detail
