#pragma once

#include <sys/types.h>

#include <string>

namespace bobbin::tool {

struct RecordOptions {
  pid_t process = 0;
  std::string duration = "5s";
  std::string events{};
  std::string threshold{};  ///< For waits. Empty means the program's own.
  std::string output{};     ///< Empty means bobbin-PID.json.
  bool overwrite = false;
};

/// Writes what the flight recorder of a running process holds, after `duration` or at SIGINT or SIGTERM.
[[nodiscard]] int run_record(const RecordOptions& options);

}  // namespace bobbin::tool
