#pragma once

#include <functional>

// The event thread prints and calls listeners on behalf of threads that must not block, such as the watchdog. A
// listener that blocks, or a full pipe behind stderr, then delays only later reports.

namespace bobbin::detail {

/// Whether any EventSubscription lives.
[[nodiscard]] bool has_listeners() noexcept;

/// Starts the thread ahead of need, since one of the things that it reports is that no thread can be started. Does
/// nothing if that fails.
void prepare_event_thread() noexcept;

/// Queues `report` to run on the event thread, in order. It is dropped if 1,024 are queued or memory has run out.
/// Returns whether it will run.
bool report_later(std::function<void()> report) noexcept;

}  // namespace bobbin::detail
