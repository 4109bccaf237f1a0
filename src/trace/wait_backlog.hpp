#pragma once

#include <vector>

#include <bobbin/base/time.hpp>

#include "trace/event_ring.hpp"

// The wait events that have yet to be delivered to subscribers. A thread reports its wait before it has left the queue
// that it waited in, and perhaps inside the program's allocator, so it can neither call a listener nor allocate.

namespace bobbin::detail {

/// Overwrites the oldest to make room.
void add_to_wait_backlog(const EventView& event) noexcept;

/// Blocks until the backlog has events, and takes them all. Returns nothing if `deadline` comes first. Only one thread
/// calls it, and its own waits are then left out: a listener that waits would otherwise cause events for ever.
[[nodiscard]] std::vector<RecordedEvent> take_wait_backlog(Deadline deadline);

}  // namespace bobbin::detail
