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

/// What the process is to record or sample for the command.
struct LeaseOptions {
  std::optional<std::string> events{};  ///< Record these, and stalls with their stacks.
  std::optional<detail::ProfileKind> profile{};
};

/// While it lives, `process` keeps recording or sampling, and SIGINT or SIGTERM ends wait_until() and not the command.
/// Its functions throw as ask() does.
class MonitorLease : detail::Immovable {
 public:
  MonitorLease(pid_t process, const LeaseOptions& options);
  ~MonitorLease();

  /// Returns false if a signal comes first.
  [[nodiscard]] bool wait_until(Deadline deadline);

  /// The id by which the process knows this lease.
  [[nodiscard]] const std::string& holder() const noexcept { return holder_; }

 private:
  void renew();

  pid_t process_;
  std::string holder_;
  std::vector<std::string> requests_;
  Deadline next_renewal_;
  sigset_t stop_signals_{};
  sigset_t saved_mask_{};
};

}  // namespace bobbin::tool
