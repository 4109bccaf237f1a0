#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "trace/event_kinds.hpp"
#include "trace/event_ring.hpp"

// The flight recorder. A platform thread gets a ring with its first event. When it ends, a later thread reuses the
// ring, with the events still in it. Threads share a ring only when there are more of them than rings.

namespace bobbin::detail {

inline constexpr std::size_t kMostRings = 64;
inline constexpr std::size_t kRingBytes = std::size_t{512} << 10U;

/// Maps kRingBytes for `ring`, never to be freed. Does nothing if memory has run out.
void map_ring_memory(EventRing& ring) noexcept;

/// Keeps `event` if its kind is being recorded. It neither waits nor runs user code, and does nothing in a forked
/// child.
void record(const EventView& event) noexcept;

struct Recording {
  std::vector<RecordedEvent> events;  // by time
  std::uint64_t overwritten = 0;

  /// It has every wait that began after `has_waits_since`, has ended, and lasted for `wait_threshold`.
  Deadline has_waits_since = kNever;
  std::chrono::nanoseconds wait_threshold{};
};

/// Copies the events of `kinds` from the rings, without removing them.
[[nodiscard]] Recording read_recording(EventSet kinds = ~EventSet{0});

/// How many of each kind have been recorded, overwritten or not.
[[nodiscard]] std::array<std::uint64_t, kEventKinds> count_recorded_events() noexcept;

}  // namespace bobbin::detail
