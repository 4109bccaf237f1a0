#pragma once

#include <cerrno>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// Puts `errno` back as it found it, for the runtime's own work in the middle of a program's call.
class ErrnoKeeper : Immovable {
 public:
  ~ErrnoKeeper() { errno = kept_; }

 private:
  int kept_ = errno;
};

}  // namespace bobbin::detail
