#include "net/connect.hpp"

#include <cerrno>
#include <string>

#include <bobbin/base/errors.hpp>

#include "net/happens_before.hpp"
#include "net/socket.hpp"

namespace bobbin::detail {
namespace {

std::string failure_to_connect(const Endpoint& endpoint) {
  return "cannot connect to " + endpoint.to_address().to_string();
}

// Asking again is how Linux reports the outcome of a connect() under way. On loopback it is there at once.
long await_handshake(const Descriptor& descriptor, const Endpoint& endpoint, Deadline deadline) {
  const auto attempt = [&](int number) { return system_call(SYS_connect, number, endpoint.data(), endpoint.size()); };
  for (bool is_late = false;;) {
    const Edge seen = descriptor.edge(Direction::kWrite);
    const long result = descriptor.use(attempt);
    if (result == -EINPROGRESS) continue;
    if (result != -EALREADY) return result;
    if (is_late) throw Timeout(failure_to_connect(endpoint) + ": timed out");
    is_late = !descriptor.await_edge(Direction::kWrite, seen, deadline);
  }
}

OwnedSocket connect_to(const Endpoint& endpoint, Deadline deadline) {
  const long opened = open_socket(endpoint.family(), SOCK_STREAM);
  if (opened < 0) throw_connect_error(error_of(opened), endpoint);
  OwnedSocket socket = own_socket(opened, {}, endpoint);
  before_sending();
  const long result = await_handshake(socket->descriptor, endpoint, deadline);
  if (result < 0) throw_connect_error(error_of(result), endpoint);
  // Where nobody listens on a port of the ephemeral range, the socket can be given that very port, and meet itself.
  if (local_address_of(socket->descriptor) == endpoint.to_address()) throw_connect_error(ECONNREFUSED, endpoint);
  return socket;
}

Deadline share_of(Deadline deadline, std::size_t shares) noexcept {
  if (deadline == kNever || shares == 1) return deadline;
  const Deadline start = now();
  return start + ((deadline - start) / static_cast<long>(shares));
}

}  // namespace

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
