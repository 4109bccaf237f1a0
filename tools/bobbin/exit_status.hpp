#pragma once

namespace bobbin::tool {

// What every subcommand returns, so that a script can tell a failed check from a failure to check.

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitCheckFailed = 1;  ///< It did its job, and the answer is no.
inline constexpr int kExitError = 2;        ///< It could not do its job.

}  // namespace bobbin::tool
