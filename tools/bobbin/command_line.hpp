#pragma once

namespace bobbin::tool {

/// Runs the subcommand that the arguments name, and returns its exit status. Prints help and mistakes of usage itself.
/// What the subcommand throws passes through.
[[nodiscard]] int run_command_line(int argc, const char* const* argv);

}  // namespace bobbin::tool
