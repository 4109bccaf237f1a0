#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/time.hpp>

#include "base/platform.hpp"
#include "trace/event_kinds.hpp"

// Who has asked for which events. A kind that is off by default happens only while it is wanted, and a stall gets its
// stack only then. Thread-safe.

namespace bobbin::detail {

/// Written under a lock. Readers are relaxed, since a late value only adds or loses an event at the edge.
struct alignas(kCacheLine) EventDemand {
  std::atomic<EventSet> wanted{0};  // by subscribers or leases
  std::atomic<EventSet> subscribed{0};
  std::atomic<EventSet> leased{0};
  std::atomic<Deadline> first_expiry{kNever};
};

inline constinit EventDemand event_demand;

inline bool is_wanted(EventKind kind) noexcept {
  return contains(event_demand.wanted.load(std::memory_order_relaxed), kind);
}

inline bool has_subscriber(EventKind kind) noexcept {
  return contains(event_demand.subscribed.load(std::memory_order_relaxed), kind);
}

void set_subscribed_events(EventSet kinds) noexcept;

/// Has `kinds` recorded until `expiry`, in place of what `holder` had leased before. So a recorder that is killed costs
/// nothing for long. Throws std::runtime_error if there are too many holders.
void lease_events(std::uint64_t holder, EventSet kinds, Deadline expiry);

/// Whether an event of `kind` at `time` goes into the rings. Ends the leases that have expired by then.
[[nodiscard]] bool is_recorded(EventKind kind, Deadline time) noexcept;

}  // namespace bobbin::detail
