#pragma once

#include "diag/monitor/readings.hpp"

namespace bobbin::detail {

/// It needs no carrier to be moving, and visits no virtual thread.
[[nodiscard]] Reading take_reading();

/// Ends the observation. For a platform thread with room on its stack.
[[nodiscard]] Observations take_observations();

}  // namespace bobbin::detail
