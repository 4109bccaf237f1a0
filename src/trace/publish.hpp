#pragma once

#include <optional>

#include <bobbin/trace/events.hpp>

namespace bobbin::detail {

/// Calls those who have subscribed to its kind, so the caller holds no internal lock. A virtual thread must be pinned.
void tell_subscribers(const Event& event) noexcept;

/// Records it, and then tell_subscribers().
void publish(const Event& event) noexcept;

/// What set_pinned_threshold() was last given.
[[nodiscard]] std::optional<Duration> chosen_pinned_threshold() noexcept;

}  // namespace bobbin::detail
