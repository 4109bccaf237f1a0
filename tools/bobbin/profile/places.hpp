#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diag/profile/profile_data.hpp"

// A profile's rows, added up by the place in the program's own code. Time in the C and C++ libraries or in bobbin
// counts for the function that called them. Text from the program is escaped for a terminal.

namespace bobbin::tool {

using Rows = std::vector<const detail::ProfileRow*>;

/// Threads that run are at one place if they are in one function. Those that wait must also have the same callers,
/// since many calls to different services wait in one function of a client library.
struct Place {
  double seconds = 0;
  Rows rows{};
  const detail::ProfileRow* heaviest = nullptr;
};

/// The most time first.
[[nodiscard]] std::vector<Place> places_of_threads(const detail::ProfileData& data, const Rows& rows);

/// Where the holders of the locks that `rows` wait for spent the most of that time, if any was seen.
[[nodiscard]] std::optional<Place> usual_place_of_holder(const detail::ProfileData& data, const Rows& rows);

/// As "function(file:line)", innermost first: the program's frames, after the call that they make into a library. Of
/// a third party's frames, only the innermost and the one that the program calls are kept.
[[nodiscard]] std::vector<std::string> frames_to_show(const detail::ProfileData& data, std::uint64_t stack,
                                                      std::size_t most);

/// The function that names the row's place. For a wait it is the program's own, if there is one, and not that of the
/// client library through which it waits. Empty if the stack is.
[[nodiscard]] std::string function_at(const detail::ProfileData& data, const detail::ProfileRow& row);

}  // namespace bobbin::tool
