#pragma once

#include <sys/types.h>

#include <string>

namespace bobbin::tool {

struct TopOptions {
  pid_t process = 0;
  std::string interval = "1s";
  std::string count{};  ///< Empty means no end.
};

/// Prints the executors and carriers of a running process at each interval. A terminal is redrawn in place.
[[nodiscard]] int run_top(const TopOptions& options);

}  // namespace bobbin::tool
