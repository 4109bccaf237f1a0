#pragma once

#include <sys/types.h>

#include <string>

namespace bobbin::tool {

struct DoctorOptions {
  pid_t process = 0;
  std::string duration = "3s";
  std::string ignored{};  ///< Names of findings, with commas between.
};

/// Watches a running process and prints what is wrong with it. Returns kExitCheckFailed if anything is.
[[nodiscard]] int run_doctor(const DoctorOptions& options);

}  // namespace bobbin::tool
