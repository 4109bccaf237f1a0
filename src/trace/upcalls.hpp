#pragma once

// What the runtime needs from the diagnostics above it. src/wiring.cpp defines it.

namespace bobbin::detail {

/// For whoever makes an executor or a scheduler, under no lock. The first call opens the control socket; if that fails,
/// the program goes on without. Throws std::invalid_argument for a bad setting.
void start_diagnostics();

}  // namespace bobbin::detail
