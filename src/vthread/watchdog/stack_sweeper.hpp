#pragma once

// A thread that gives memory back. From threads that have been parked for long it takes the pages below their frames,
// and from compact ones the frames and the block too. It also trims the pools of unused stacks. It goes round those
// that have parked since they were last swept, so threads that stay parked cost nothing more.

namespace bobbin::detail {

/// Unless it runs. Throws std::system_error. One thread at a time calls it.
void start_stack_sweeper();

/// For when threads have run.
void request_sweep() noexcept;

}  // namespace bobbin::detail
