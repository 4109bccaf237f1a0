#pragma once

#include <optional>

#include <bobbin/trace/events.hpp>

namespace bobbin::detail {

/// Calls every subscriber, so the caller holds no internal lock. A virtual thread is pinned for the call.
void publish(const Event& event) noexcept;

[[nodiscard]] bool has_subscribers() noexcept;

/// What set_pinned_threshold() was last given.
[[nodiscard]] std::optional<Duration> chosen_pinned_threshold() noexcept;

}  // namespace bobbin::detail
