#pragma once

#include <chrono>
#include <span>

#include "soak/scenario.hpp"

namespace bobbin::soak {

struct Load {
  std::span<const Scenario> scenarios;      ///< For several threads of each kind.
  std::span<const Scenario> diagnostics{};  ///< For one more platform thread, in some of the rounds.
};

/// Runs `load` for `length`, with new fault rates in each round, and waits for its threads to finish.
void run_rounds(World& world, const Load& load, std::chrono::seconds length);

}  // namespace bobbin::soak
