#pragma once

#include <sys/types.h>

#include <string>

namespace bobbin::tool {

struct ProfilerOptions {
  pid_t process = 0;
  std::string kind = "cpu";
  std::string duration = "5s";
  std::string output{};  ///< Empty means to print the top ten.
  bool overwrite = false;
};

/// Samples a running process for `duration`, or until SIGINT or SIGTERM.
[[nodiscard]] int run_profile(const ProfilerOptions& options);

}  // namespace bobbin::tool
