#pragma once

// A background thread that releases memory. For a thread that has been parked for long, it releases the pages below the
// frames, and compacts the thread if that is allowed. It also trims the pools of unused stacks. It visits only threads
// that have parked since they were last swept, so a thread that stays parked costs nothing more.

namespace bobbin::detail {

/// Does nothing if it is running. Throws std::system_error. Not thread-safe.
void start_stack_sweeper();

/// Schedules a sweep. The watchdog calls it when threads have run.
void request_sweep() noexcept;

}  // namespace bobbin::detail
