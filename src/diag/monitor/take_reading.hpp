#pragma once

#include "diag/monitor/readings.hpp"

namespace bobbin::detail {

/// Works while every carrier is stuck, and visits no virtual thread.
[[nodiscard]] Reading take_reading();

/// Ends the observation. The caller must be a platform thread with a large stack.
[[nodiscard]] Observations take_observations();

}  // namespace bobbin::detail
