#pragma once

#include <vector>

#include <bobbin/base/time.hpp>

#include "trace/event_ring.hpp"

// The waits that subscribers have yet to hear of. A thread reports its wait before it has left the queue that it waited
// in, and perhaps inside the program's allocator, so it can neither call a listener nor allocate.

namespace bobbin::detail {

/// Overwrites the oldest to make room.
void add_to_wait_backlog(const EventView& event) noexcept;

/// Empties it, after blocking until it has something. Returns nothing if `deadline` comes first. For one thread, whose
/// own waits are left out from then on: a listener that waits would otherwise hear of itself for ever.
[[nodiscard]] std::vector<RecordedEvent> take_wait_backlog(Deadline deadline);

}  // namespace bobbin::detail
