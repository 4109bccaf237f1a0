#pragma once

#include <span>

#include <bobbin/base/time.hpp>
#include <bobbin/net/detail/socket_base.hpp>

#include "net/endpoint.hpp"

namespace bobbin::detail {

/// Connects to the first of `endpoints`, of which there is at least one, that answers. Each gets an equal share of the
/// time left, so that a silent one does not starve the rest. Throws Cancelled, or what the first failed with.
[[nodiscard]] OwnedSocket connect_to_any(std::span<const Endpoint> endpoints, Deadline deadline);

/// Throws std::system_error, naming the limit if `error` can mean that ports have run out.
[[noreturn]] void throw_connect_error(int error, const Endpoint& endpoint);

}  // namespace bobbin::detail
