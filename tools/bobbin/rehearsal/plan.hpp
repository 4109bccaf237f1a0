#pragma once

#include <optional>

#include "rehearsal/demand.hpp"
#include "rehearsal/executor_plan.hpp"
#include "rehearsal/rehearse.hpp"

// What the flags mean. Each function throws std::invalid_argument, naming the flag to change.

namespace bobbin::tool {

/// What a rehearsal must keep within to pass.
struct Goals {
  double rejected_share = 0;
  double failed_share = 0;
  std::optional<Nanoseconds> p99_latency{};
  std::optional<Nanoseconds> p99_wait{};
};

/// Lengths are in the profile's time, of which `speed` seconds pass in a real one.
struct Plan {
  ExecutorPlan executor{};
  Downstream downstream{};
  double speed = 1;
  Nanoseconds drain{};  ///< How long the replay goes on after Demand::end, if requests are left.
  Goals goals{};
};

[[nodiscard]] ProfileFormat make_profile_format(const RehearseOptions& options);
[[nodiscard]] Plan make_plan(const RehearseOptions& options);

/// Refuses a rehearsal that would take more than a day or too many threads, or whose outage would touch no request.
void check_limits(const Demand& demand, const Plan& plan);

}  // namespace bobbin::tool
