#pragma once

#include "base/clock.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {

/// For a thread that polls for something outside the process, and so must ignore a ManualClock. Throws Cancelled.
inline void pause_in_real_time(WaitReason reason, Duration length) {
  in_time(current_parker().park({.reason = reason,
                                 .deadline = deadline_after(length, real_now()),
                                 .clock = WaitClock::kReal,
                                 .is_recheck = true}));
}

}  // namespace bobbin::detail
