#include "net/connect.hpp"

#include <algorithm>
#include <string>

#include <bobbin/base/errors.hpp>

#include "net/happens_before.hpp"
#include "net/socket.hpp"
#include "park/real_time_pause.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::microseconds kFirstBacklogPause{250};
constexpr std::chrono::microseconds kLongestBacklogPause{20'000};

std::string failure_to_connect(const Endpoint& endpoint) {
  return "cannot connect to " + endpoint.to_address().to_string();
}

OwnedSocket connect_to(const Endpoint& endpoint, Deadline deadline) {
  const long opened = open_socket(endpoint.family(), SOCK_STREAM);
  if (opened < 0) throw_connect_error(error_of(opened), endpoint);
  OwnedSocket socket = own_socket(opened, {}, endpoint);
  const auto attempt = [&](int number) { return system_call(SYS_connect, number, endpoint.data(), endpoint.size()); };
  const long result = connect_until(socket->descriptor, endpoint.family(), attempt, deadline);
  if (result == -ETIME) throw Timeout(failure_to_connect(endpoint) + ": timed out");
  if (result < 0) throw_connect_error(error_of(result), endpoint);
  // If nobody listens on a port of the ephemeral range, the socket can be given that port and connect to itself.
  if (local_address_of(socket->descriptor) == endpoint.to_address()) throw_connect_error(ECONNREFUSED, endpoint);
  return socket;
}

Deadline share_of(Deadline deadline, std::size_t shares) noexcept {
  if (deadline == kNever || shares == 1) return deadline;
  const Deadline start = now();
  return start + ((deadline - start) / static_cast<long>(shares));
}

}  // namespace

long connect_until(const Descriptor& descriptor, int family, FunctionRef<long(int)> attempt, Deadline deadline) {
  ReadinessCount seen{};
  bool is_late = false;  // only an attempt after the deadline shows that it has timed out: the poller may be behind
  std::chrono::microseconds pause = kFirstBacklogPause;
  const auto try_once = [&] {
    seen = descriptor.readiness_count(Direction::kWrite);
    return descriptor.use(attempt);
  };
  const auto wait = [&](long result) -> long {
    if (result == -EAGAIN && family != AF_UNIX) return result;
    if (result == -EAGAIN ? now() >= deadline : is_late) return -ETIME;
    if (result == -EAGAIN) {  // the kernel has no event for room in a backlog
      pause_in_real_time(WaitReason::kBacklog, std::exchange(pause, std::min(2 * pause, kLongestBacklogPause)));
    } else {
      is_late = !descriptor.await_readiness(Direction::kWrite, seen, deadline);
    }
    return 0;
  };
  before_sending();
  return connect_by_attempts(try_once, wait);
}

OwnedSocket connect_to_any(std::span<const Endpoint> endpoints, Deadline deadline) {
  std::exception_ptr first_failure;
  for (; !endpoints.empty(); endpoints = endpoints.subspan(1)) {
    try {
      return connect_to(endpoints.front(), share_of(deadline, endpoints.size()));
    } catch (const std::runtime_error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

void throw_connect_error(int error, const Endpoint& endpoint) {
  std::string action = failure_to_connect(endpoint);
  if (error == EADDRNOTAVAIL) {
    action +=
        " (out of ephemeral ports, unless this machine has no address to reach it from; reuse connections, or widen "
        "net.ipv4.ip_local_port_range with sysctl)";
  }
  throw_system_error(error, action);
}

}  // namespace bobbin::detail
