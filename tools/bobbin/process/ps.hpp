#pragma once

namespace bobbin::tool {

struct PsOptions {};

/// Prints a line for each process that has a control socket and that the caller may ask.
[[nodiscard]] int run_ps(const PsOptions& options);

}  // namespace bobbin::tool
