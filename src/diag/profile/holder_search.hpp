#pragma once

#include <map>
#include <span>

#include "diag/profile/thread_walker.hpp"

namespace bobbin::detail {

/// The holders of `locks`, by the lock's address. A holder that is running, or that unlocked each time before it could
/// be read, is kRunning and has no stack. A lock that is free, or that only readers hold, is left out.
[[nodiscard]] std::map<const void*, ThreadSnapshot> find_holders(ThreadWalker& walker,
                                                                 std::span<const WaitStatus> locks);

}  // namespace bobbin::detail
