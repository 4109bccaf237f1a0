#pragma once

#include <cerrno>

namespace bobbin::detail {

/// `errno`, for code that may wait between two uses. The compiler would keep the address of errno itself, which a
/// thread that moves to another carrier leaves behind.
[[gnu::noinline]] inline int& own_errno() noexcept {
  int* address = &errno;
  asm volatile("" : "+r"(address));  // or two calls would still be merged
  return *address;
}

}  // namespace bobbin::detail
