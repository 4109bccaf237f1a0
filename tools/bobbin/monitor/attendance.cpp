#include "monitor/attendance.hpp"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <random>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "diag/control/monitor_requests.hpp"
#include "process/control_client.hpp"

namespace bobbin::tool {
namespace {

constexpr std::chrono::seconds kRenewal{1};  // which also shows soon that the process has gone
static_assert(kRenewal * 10 < detail::kEventLease);

}  // namespace

// The holder is random, since commands in different containers can have the same process id.
Attendance::Attendance(pid_t process, const Leases& leases)
    : process_(process), holder_(std::to_string(std::max(std::random_device()(), 1U))) {
  if (leases.events) requests_.push_back(fmt::format("lease {} {}", holder_, *leases.events));
  if (leases.profile) requests_.push_back(fmt::format("profile {} {}", holder_, name_of(*leases.profile)));
  renew();
  sigemptyset(&endings_);
  sigaddset(&endings_, SIGINT);
  sigaddset(&endings_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &endings_, &usual_mask_);
}

Attendance::~Attendance() {
  try {
    static_cast<void>(ask(process_, "release " + holder_, kRenewal));
  } catch (const std::exception&) {
    // The lease runs out by itself.
  }
  pthread_sigmask(SIG_SETMASK, &usual_mask_, nullptr);
}

bool Attendance::wait_until(Deadline deadline) {
  for (;;) {
    const Deadline time = detail::real_now();
    const timespec limit = detail::to_timespec(std::max(std::min(deadline, next_renewal_), time) - time);
    if (sigtimedwait(&endings_, nullptr, &limit) > 0) return false;
    if (detail::real_now() >= next_renewal_) renew();
    if (detail::real_now() >= deadline) return true;
  }
}

void Attendance::renew() {
  for (const std::string& request : requests_) static_cast<void>(ask(process_, request));
  next_renewal_ = detail::real_now() + kRenewal;
}

}  // namespace bobbin::tool
