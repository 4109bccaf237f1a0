#pragma once

#include <cerrno>
#include <span>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/net/detail/socket_base.hpp>

#include "net/endpoint.hpp"
#include "reactor/descriptor.hpp"

namespace bobbin::detail {

/// Turns non-blocking calls of connect() into a blocking one, for bobbin's sockets and for the hooks. All results are 0
/// or a negated error number. Linux reports the outcome of a handshake to the next `attempt()`, and on loopback that is
/// ready at once. `wait(result)` is called for -EALREADY, a handshake under way, and for -EAGAIN, which on a Unix
/// domain socket means a full backlog. It returns 0 when the next attempt is due, or else the result to give up with.
template <class Attempt, class WaitForRetry>
[[nodiscard]] long connect_by_attempts(const Attempt& attempt, const WaitForRetry& wait) {
  for (;;) {
    const long result = attempt();
    if (result == -EINPROGRESS) continue;
    if (result != -EALREADY && result != -EAGAIN) return result;
    if (const long failure = wait(result)) return failure;
  }
}

/// That loop for one of bobbin's own sockets, of the address family `family`. Returns -ETIME, which connect() itself
/// never does, once `deadline` has passed. Throws Cancelled.
[[nodiscard]] long connect_until(const Descriptor& descriptor, int family, FunctionRef<long(int)> attempt,
                                 Deadline deadline);

/// Connects to the first of `endpoints`, of which there is at least one, that answers. Each gets an equal share of the
/// time left, so that a silent one does not starve the rest. Throws Cancelled, or what the first failed with.
[[nodiscard]] OwnedSocket connect_to_any(std::span<const Endpoint> endpoints, Deadline deadline);

/// Throws std::system_error, naming the limit if `error` can mean that ports have run out.
[[noreturn]] void throw_connect_error(int error, const Endpoint& endpoint);

}  // namespace bobbin::detail
