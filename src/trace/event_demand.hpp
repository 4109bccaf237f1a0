#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include <bobbin/base/time.hpp>

#include "base/platform.hpp"
#include "trace/event_kinds.hpp"

// Who has asked for which events. A kind that is off by default happens only while it is wanted, and a stall gets its
// stack only then. Thread-safe.

namespace bobbin::detail {

/// Written under a lock. Readers are relaxed, since a late value only adds or loses an event just as demand changes.
struct alignas(kCacheLine) EventDemand {
  std::atomic<EventSet> wanted{0};  // by subscribers or leases
  std::atomic<EventSet> subscribed{0};
  std::atomic<EventSet> leased{0};
  std::atomic<Deadline> first_expiry{kNever};

  // How long a wait has to last to be delivered to subscribers, and to be recorded.
  std::atomic<std::chrono::nanoseconds> wait_threshold{std::chrono::milliseconds(10)};
  std::atomic<std::chrono::nanoseconds> recorded_wait_threshold{std::chrono::nanoseconds::max()};

  /// Since when waits have been recorded without a break, and with that threshold. kNever while they are not.
  std::atomic<Deadline> waits_recorded_since{kNever};
};

extern constinit EventDemand event_demand;  // not inline, or each shared library would have its own

inline bool is_wanted(EventKind kind) noexcept {
  return contains(event_demand.wanted.load(std::memory_order_relaxed), kind);
}

inline bool has_subscriber(EventKind kind) noexcept {
  return contains(event_demand.subscribed.load(std::memory_order_relaxed), kind);
}

void set_subscribed_events(EventSet kinds) noexcept;

/// Records `kinds` until `expiry`, replacing any earlier lease of `holder`. The expiry ends the cost if the recorder is
/// killed. `wait_threshold` defaults to the program's. Throws std::runtime_error if there are too many holders.
void lease_events(std::uint64_t holder, EventSet kinds, Deadline expiry, std::optional<Duration> wait_threshold = {});

/// Whether an event of `kind` at `time` goes into the rings. Ends the leases that have expired by then.
[[nodiscard]] bool is_recorded(EventKind kind, Deadline time) noexcept;

/// What set_pinned_threshold() was last given.
[[nodiscard]] std::optional<Duration> chosen_pinned_threshold() noexcept;

}  // namespace bobbin::detail
