#pragma once

#include <span>
#include <string_view>

#include "soak/trial.hpp"

namespace bobbin::soak {

/// One kind of operation. It runs on any kind of thread, and may throw whatever Trial::check_failure() accepts.
struct Scenario {
  const char* name;
  void (*run)(Trial& trial);
};

/// The mixed load.
[[nodiscard]] std::span<const Scenario> mixed_scenarios();

/// It takes seconds, so it runs beside the others.
void sleep_until_swept(Trial& trial);

/// What the `bobbin` command asks of a process. One platform thread at a time runs these, beside the mixed load.
[[nodiscard]] std::span<const Scenario> diagnostic_scenarios();

/// Ends the lease and the observation that a failed request may have left. Call it with faults turned off.
void end_diagnostics();

/// A scenario with a flaw that a run has to find. Empty if there is none of that name.
[[nodiscard]] std::span<const Scenario> planted_scenario(std::string_view name);

}  // namespace bobbin::soak
