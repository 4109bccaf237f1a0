#pragma once

#include <chrono>
#include <span>

#include "soak/scenario.hpp"

namespace bobbin::soak {

/// Runs `scenarios` on several threads at once for `length`, under changing weather, and waits for them to finish.
void run_rounds(World& world, std::span<const Scenario> scenarios, std::chrono::seconds length);

}  // namespace bobbin::soak
