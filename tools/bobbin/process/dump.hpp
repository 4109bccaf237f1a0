#pragma once

#include <sys/types.h>

#include <string>

namespace bobbin::tool {

struct DumpOptions {
  pid_t process = 0;
  std::string format = "text";
  std::string output{};  ///< Empty means the standard output.
  bool overwrite = false;
};

/// Writes the thread dump of a running process. The command writes the file, so the process needs no access to it.
[[nodiscard]] int run_dump(const DumpOptions& options);

}  // namespace bobbin::tool
