#include "monitor/monitor_lease.hpp"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <random>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "diag/control/control_address.hpp"
#include "process/control_client.hpp"

namespace bobbin::tool {
namespace {

constexpr std::chrono::seconds kRenewal{1};  // short, to notice soon that the process has gone
static_assert(kRenewal * 10 < detail::kLeaseDuration);

}  // namespace

// The holder is random, since commands in different containers can have the same process id.
MonitorLease::MonitorLease(pid_t process, const LeaseOptions& options)
    : process_(process), holder_(std::to_string(std::max(std::random_device()(), 1U))) {
  if (options.events) requests_.push_back(fmt::format("lease {} {}", holder_, *options.events));
  if (options.profile) requests_.push_back(fmt::format("profile {} {}", holder_, name_of(*options.profile)));
  renew();
  sigemptyset(&stop_signals_);
  sigaddset(&stop_signals_, SIGINT);
  sigaddset(&stop_signals_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals_, &saved_mask_);
}

MonitorLease::~MonitorLease() {
  try {
    static_cast<void>(ask(process_, "release " + holder_, kRenewal));
  } catch (const std::exception&) {
    // The lease runs out by itself.
  }
  pthread_sigmask(SIG_SETMASK, &saved_mask_, nullptr);
}

bool MonitorLease::wait_until(Deadline deadline) {
  for (;;) {
    const Deadline time = detail::real_now();
    const timespec limit = detail::to_timespec(std::max(std::min(deadline, next_renewal_), time) - time);
    if (sigtimedwait(&stop_signals_, nullptr, &limit) > 0) return false;
    if (detail::real_now() >= next_renewal_) renew();
    if (detail::real_now() >= deadline) return true;
  }
}

void MonitorLease::renew() {
  for (const std::string& request : requests_) static_cast<void>(ask(process_, request));
  next_renewal_ = detail::real_now() + kRenewal;
}

}  // namespace bobbin::tool
