#pragma once

#include <sys/types.h>

#include <string>

#include "diag/profile/profile_data.hpp"

// Each takes a profile that parse_profile() has checked. Text from the program is escaped for a terminal in all of
// them, since pprof prints names as they are.

namespace bobbin::tool {

/// One line on the process, the duration and the number of samples.
[[nodiscard]] std::string summary_of(pid_t process, const detail::ProfileData& data);

/// The ten places that took the most time.
[[nodiscard]] std::string as_top_ten(pid_t process, const detail::ProfileData& data);

/// The message of pprof's profile.proto, compressed by gzip.
[[nodiscard]] std::string as_pprof(pid_t process, const detail::ProfileData& data);

/// A page that loads nothing.
[[nodiscard]] std::string as_flame_graph(pid_t process, const detail::ProfileData& data);

}  // namespace bobbin::tool
