#pragma once

#include <map>
#include <span>

#include "diag/profile/thread_survey.hpp"

namespace bobbin::detail {

/// The holders of `locks`, by the lock's address. One that runs is kRunning, with no stack, and so is one that let go
/// each time before it could be read. A lock that is free, or that only readers hold, is left out.
[[nodiscard]] std::map<const void*, ThreadSnapshot> find_holders(ThreadSurvey& survey,
                                                                 std::span<const WaitStatus> locks);

}  // namespace bobbin::detail
