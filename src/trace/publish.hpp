#pragma once

#include <bobbin/trace/events.hpp>

namespace bobbin::detail {

/// Calls every subscriber, so the caller holds no internal lock. A virtual thread is pinned for the call.
void publish(const Event& event) noexcept;

[[nodiscard]] bool has_subscribers() noexcept;

}  // namespace bobbin::detail
