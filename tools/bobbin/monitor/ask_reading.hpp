#pragma once

#include <sys/types.h>

#include "diag/readings.hpp"

// Each of these throws as ask() does, and std::runtime_error for a reply that it cannot read.

namespace bobbin::tool {

[[nodiscard]] detail::Reading ask_reading(pid_t process);

/// Ends the observation that the request "observe" began.
[[nodiscard]] detail::Observations ask_observations(pid_t process);

}  // namespace bobbin::tool
