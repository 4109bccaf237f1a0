#pragma once

#include <cstdint>

#include <bobbin/trace/events.hpp>

namespace bobbin::detail {

/// A stall is told twice: at once to the subscriptions that name no kinds, and with its stack to the others.
enum class Audience : std::uint8_t { kAll, kPlain, kByKind };

/// Calls those who have subscribed to its kind, so the caller holds no internal lock. A virtual thread must be pinned.
void tell_subscribers(const Event& event, Audience audience = Audience::kAll) noexcept;

}  // namespace bobbin::detail
