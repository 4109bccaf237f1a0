#pragma once

#include <optional>
#include <string_view>

#include "diag/dump/snapshot.hpp"

// Tasks that have been asked to stop, and go on because they are in a call that a stop does not end.

namespace bobbin::detail {

/// When a thread's task was asked to stop, if it was. `stop_slot` is the address of its ThreadContext::stop. The thread
/// keeps running and may free that memory, so it is read through the kernel, where a bad address cannot crash.
[[nodiscard]] std::optional<Deadline> read_stop_request(const void* stop_slot) noexcept;

/// Advice on how to make the thread's current wait or loop end on a stop request.
[[nodiscard]] std::string_view fix_for_ignored_stop(const ThreadSnapshot& thread) noexcept;

/// Whether the thread only waits for other work that has also been stopped, so that the fault lies in that work.
[[nodiscard]] bool awaits_stopped_work(const Snapshot& snapshot, const ThreadSnapshot& thread) noexcept;

}  // namespace bobbin::detail
