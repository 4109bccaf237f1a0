#pragma once

#include <optional>
#include <string_view>

#include "diag/dump/snapshot.hpp"

// Tasks that have been asked to stop, and go on because they are in a call that a stop does not end.

namespace bobbin::detail {

/// When a thread's task was asked to stop, if it was. `stop_slot` is the address of its ThreadContext::stop. The thread
/// goes on running, and may destroy the stop state or end, so all is read through the kernel.
[[nodiscard]] std::optional<Deadline> read_stop_request(const void* stop_slot) noexcept;

/// What would let a stop end the thread's present activity.
[[nodiscard]] std::string_view cure_for_ignored_stop(const ThreadSnapshot& thread) noexcept;

/// Whether the thread merely waits for other work that has been stopped, and is the one to look at.
[[nodiscard]] bool awaits_stopped_work(const Snapshot& snapshot, const ThreadSnapshot& thread) noexcept;

}  // namespace bobbin::detail
