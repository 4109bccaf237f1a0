#pragma once

#include <functional>

// The thread that prints and tells listeners for those who must not wait for either, such as the watchdog. A listener
// that blocks, or a full pipe behind stderr, then holds up only later reports.

namespace bobbin::detail {

/// Whether any EventSubscription lives.
[[nodiscard]] bool has_listeners() noexcept;

/// Starts the thread ahead of need, since one of the things that it reports is that no thread can be started. Does
/// nothing if that fails.
void prepare_event_thread() noexcept;

/// Has `report` run there, after those given before. It is lost if 1,024 wait already, or for want of memory.
/// Returns whether it will run.
bool report_later(std::function<void()> report) noexcept;

}  // namespace bobbin::detail
