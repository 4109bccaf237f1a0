#pragma once

#include <cerrno>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// Restores `errno` when it is destroyed, for the runtime's own work in the middle of a program's call.
class ErrnoKeeper : Immovable {
 public:
  ~ErrnoKeeper() { errno = kept_; }

 private:
  int kept_ = errno;
};

}  // namespace bobbin::detail
