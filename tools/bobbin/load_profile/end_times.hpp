#pragma once

#include <vector>

#include "load_profile/profile.hpp"

// For a file that says when requests end. Ends are read into the field that the file lacks, and converted once the
// decimal marks are resolved.

namespace bobbin::tool {

/// Turns the end in each `service` into a duration. Throws ProfileError if one is negative or past the limit.
void subtract_starts(std::vector<Request>& requests);

/// Turns the end in each `arrival` into a start.
void subtract_durations(std::vector<Request>& requests);

/// If the ends in `arrival` are all whole seconds, spreads each second's evenly over it, in the file's order. Otherwise
/// all of a second's requests would be in progress at once. Returns whether it moved any.
[[nodiscard]] bool spread_whole_seconds(std::vector<Request>& requests);

[[nodiscard]] bool are_whole_seconds(const std::vector<Request>& requests);

}  // namespace bobbin::tool
