#pragma once

#include <sys/socket.h>

#include "base/system_call.hpp"

namespace bobbin::detail {

/// A non-blocking socket, or a negated error number.
[[nodiscard]] inline long open_socket(int family, int type) noexcept {
  return system_call(SYS_socket, family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

}  // namespace bobbin::detail
