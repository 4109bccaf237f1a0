#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>

#include "diag/profile/profile_data.hpp"

namespace bobbin::tool {

/// What a process is to do for the command.
struct Leases {
  std::optional<std::string> events{};  ///< Record these, and stalls with their stacks.
  std::optional<detail::ProfileKind> profile{};
};

/// While it lives, `process` keeps those leases, and SIGINT or SIGTERM ends a wait in place of the command. Its
/// functions throw as ask() does.
class Attendance : detail::Immovable {
 public:
  Attendance(pid_t process, const Leases& leases);
  ~Attendance();

  /// Returns false if a signal comes first.
  [[nodiscard]] bool wait_until(Deadline deadline);

  /// What the process knows the leases by.
  [[nodiscard]] const std::string& holder() const noexcept { return holder_; }

 private:
  void renew();

  pid_t process_;
  std::string holder_;
  std::vector<std::string> requests_;
  Deadline next_renewal_;
  sigset_t endings_{};
  sigset_t usual_mask_{};
};

}  // namespace bobbin::tool
