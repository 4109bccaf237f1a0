#pragma once

#include <poll.h>

#include <ctime>

#include "base/system_call.hpp"

namespace bobbin::detail {

/// Never waits. Returns 1 if a read of the descriptor would not wait, 0 if it would, or a negated error number.
[[nodiscard]] inline long poll_for_input(int number) noexcept {
  pollfd wanted{.fd = number, .events = POLLIN, .revents = 0};
  timespec no_wait{};
  return system_call(SYS_ppoll, &wanted, 1, &no_wait, nullptr);
}

}  // namespace bobbin::detail
