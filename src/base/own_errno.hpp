#pragma once

#include <cerrno>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// `errno`, for code that may wait between two uses. The compiler would keep the address of errno itself, which a
/// thread that moves to another carrier leaves behind.
[[gnu::noinline]] inline int& own_errno() noexcept {
  int* address = &errno;
  asm volatile("" : "+r"(address));  // or two calls would still be merged
  return *address;
}

/// Puts `errno` back as it found it, for the runtime's own work in the middle of a program's call.
class ErrnoKeeper : Immovable {
 public:
  ~ErrnoKeeper() { own_errno() = kept_; }

 private:
  int kept_ = own_errno();
};

}  // namespace bobbin::detail
