#pragma once

#include <sys/types.h>

#include <stdexcept>

#include "base/owned_descriptor.hpp"

namespace bobbin::tool {

/// The process does not exist, has no control socket, or is not the caller's to ask.
class Unreachable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A non-blocking connection to the control socket of `process`, which may be in a container or have a /tmp of its own.
/// SO_PEERCRED confirms that the listener is that process. Throws Unreachable, or another std::runtime_error if it has
/// a socket and cannot answer.
[[nodiscard]] detail::OwnedDescriptor connect_to(pid_t process);

}  // namespace bobbin::tool
