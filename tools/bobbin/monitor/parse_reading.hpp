#pragma once

#include <sys/types.h>

#include <string_view>

#include "diag/monitor/readings.hpp"
#include "diag/profile/profile_data.hpp"

// Each of these throws std::runtime_error, naming `process`, for a reply that it cannot read.

namespace bobbin::tool {

[[nodiscard]] detail::Reading parse_reading(pid_t process, std::string_view json);
[[nodiscard]] detail::Observations parse_observations(pid_t process, std::string_view json);

/// Its indices are in range, and its times are above zero and finite.
[[nodiscard]] detail::ProfileData parse_profile(pid_t process, std::string_view json);

}  // namespace bobbin::tool
