#include "trace/recorder.hpp"

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include <bobbin/base/detail/lock.hpp>

#include "base/fork_guard.hpp"
#include "base/map_pages.hpp"
#include "base/platform.hpp"
#include "base/platform_locals.hpp"
#include "trace/event_demand.hpp"

namespace bobbin::detail {

struct alignas(kCacheLine) RingSlot {
  Lock lock;
  EventRing ring BOBBIN_GUARDED_BY(lock);
  std::array<std::uint64_t, kEventKinds> counts BOBBIN_GUARDED_BY(lock){};
  std::size_t users = 0;  // under `ring_users_lock`
};

namespace {

constinit Lock ring_users_lock;
constinit std::array<RingSlot, kMostRings> ring_slots{};

void leave_ring(PlatformLocals& locals) noexcept {
  if (is_forked_child()) return;
  const LockGuard guard(ring_users_lock);
  --std::exchange(locals.event_ring, nullptr)->users;
}

RingSlot& slot_of_caller() noexcept {
  PlatformLocals& locals = platform_locals();
  if (locals.event_ring == nullptr) {
    locals.at_close(leave_ring);
    const LockGuard guard(ring_users_lock);
    locals.event_ring = std::ranges::min_element(ring_slots, {}, &RingSlot::users);
    ++locals.event_ring->users;
  }
  return *locals.event_ring;
}

}  // namespace

void map_ring_memory(EventRing& ring) noexcept {
  if (void* memory = map_pages(kRingBytes)) ring.use({static_cast<char*>(memory), kRingBytes});
}

void record(const EventView& event) noexcept {
  if (is_forked_child() || !is_recorded(event.kind, event.time + event.duration)) return;
  RingSlot& slot = slot_of_caller();
  const LockGuard guard(slot.lock);
  if (!slot.ring.has_memory()) map_ring_memory(slot.ring);
  slot.ring.add(event);
  ++slot.counts[static_cast<std::size_t>(event.kind)];
}

Recording read_recording(EventSet kinds) {
  Recording recording{.events = {},
                      .has_waits_since = event_demand.waits_recorded_since,
                      .wait_threshold = event_demand.recorded_wait_threshold};
  const auto buffer = std::make_unique_for_overwrite<std::array<char, kRingBytes>>();
  for (RingSlot& slot : ring_slots) {
    std::string_view packed;
    {
      const LockGuard guard(slot.lock);
      packed = slot.ring.copy_to(*buffer);
      recording.overwritten += slot.ring.overwritten();
      recording.has_waits_since = std::max(recording.has_waits_since, slot.ring.overwritten_until());
    }
    EventRing::unpack(packed, recording.events);
    std::erase_if(recording.events, [&](const Event& event) { return !contains(kinds, event.kind); });
  }
  std::ranges::sort(recording.events, {}, [](const Event& event) { return std::pair(event.time, event.kind); });
  return recording;
}

std::array<std::uint64_t, kEventKinds> count_recorded_events() noexcept {
  std::array<std::uint64_t, kEventKinds> counts{};
  for (RingSlot& slot : ring_slots) {
    const LockGuard guard(slot.lock);
    for (std::size_t kind = 0; kind < kEventKinds; ++kind) counts[kind] += slot.counts[kind];
  }
  return counts;
}

}  // namespace bobbin::detail
