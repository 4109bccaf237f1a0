#pragma once

#include <cstdint>

#include <bobbin/trace/events.hpp>

namespace bobbin::detail {

/// A stall is delivered twice: at once to the subscriptions that name no kinds, and with its stack to the others.
enum class SubscriberGroup : std::uint8_t { kAll, kWithoutKinds, kWithKinds };

/// Calls the listeners of the event's kind, so the caller must hold no internal lock. A virtual thread must be pinned.
void notify_subscribers(const Event& event, SubscriberGroup group = SubscriberGroup::kAll) noexcept;

}  // namespace bobbin::detail
