#pragma once

#include <cstdint>
#include <vector>

// What the runtime needs from the diagnostics above it. src/wiring.cpp defines them.

namespace bobbin::detail {

/// For whoever makes an executor or a scheduler, under no lock. The first call opens the control socket; if that fails,
/// the program goes on without. Throws std::invalid_argument for a bad setting.
void start_diagnostics();

/// Starts the thread that delivers wait events to subscribers, unless it runs. Throws std::system_error.
void start_wait_reports();

/// Whether each of `threads` is the caller, or waits for it through scopes, futures, forks and joins. It takes a dump.
[[nodiscard]] bool all_wait_for_caller(const std::vector<std::uint64_t>& threads);

}  // namespace bobbin::detail
