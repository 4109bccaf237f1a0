#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <bobbin/base/time.hpp>

#include "net/endpoint.hpp"

namespace bobbin::detail {

/// The addresses of `host`, best first; at least one. Only a name makes it wait, and it gives up without waiting for
/// the system's resolver. Throws Timeout, Cancelled, std::invalid_argument and std::system_error.
[[nodiscard]] std::vector<Endpoint> resolve(std::string_view host, std::uint16_t port, Deadline deadline);

}  // namespace bobbin::detail
