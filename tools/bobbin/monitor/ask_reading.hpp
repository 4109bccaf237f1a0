#pragma once

#include <sys/types.h>

#include "diag/monitor/readings.hpp"
#include "diag/profile/profile_data.hpp"

// Each of these throws as ask() does, and std::runtime_error for a reply that it cannot read.

namespace bobbin::tool {

[[nodiscard]] detail::Reading ask_reading(pid_t process);

/// Ends the observation that the request "observe" began.
[[nodiscard]] detail::Observations ask_observations(pid_t process);

/// Ends the profile that `holder` has leased.
[[nodiscard]] detail::ProfileData ask_profile(pid_t process, const std::string& holder);

}  // namespace bobbin::tool
