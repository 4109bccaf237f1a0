#pragma once

#include <cstddef>

#include "load_profile/profile.hpp"
#include "rehearsal/downstream.hpp"

namespace bobbin::tool {

/// What a profile asks of an executor that never makes a request wait.
struct Demand {
  Nanoseconds last_arrival{};
  Nanoseconds end{};  ///< Of the last request to end.
  std::chrono::duration<double> mean_service{};
  std::size_t busiest_second = 0;  ///< The most arrivals within any one second.
  std::size_t peak_in_progress = 0;
  double mean_in_progress = 0;
  bool has_coarse_times = false;  ///< All are whole seconds, and some requests share theirs.
};

[[nodiscard]] Demand measure_demand(const Profile& profile, const Downstream& downstream);

}  // namespace bobbin::tool
