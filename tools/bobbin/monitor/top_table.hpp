#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <vector>

#include "diag/monitor/readings.hpp"

namespace bobbin::tool {

/// One frame of `bobbin top`, with rates from one reading to the next, and the busiest first. It keeps to `most_lines`
/// by leaving out the least busy, if that is at least ten.
[[nodiscard]] std::vector<std::string> top_table(pid_t process, const detail::Reading& before,
                                                 const detail::Reading& after, std::size_t most_lines);

}  // namespace bobbin::tool
