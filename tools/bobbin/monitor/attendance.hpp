#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>

namespace bobbin::tool {

/// While it lives, `process` records stalls with their stacks, and the `events` named, and SIGINT or SIGTERM ends a
/// wait in place of the command. Its functions throw as ask() does.
class Attendance : detail::Immovable {
 public:
  Attendance(pid_t process, const std::string& events);
  ~Attendance();

  /// Returns false if a signal comes first.
  [[nodiscard]] bool wait_until(Deadline deadline);

 private:
  void renew();

  pid_t process_;
  std::string holder_;
  std::string request_;
  Deadline next_renewal_;
  sigset_t endings_{};
  sigset_t usual_mask_{};
};

}  // namespace bobbin::tool
