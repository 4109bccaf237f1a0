#pragma once

#include <csignal>

#include "stack/stack_cache.hpp"
#include "vthread/thread/thread_control.hpp"

// How a virtual thread gets its context, and what it runs there. start_thread() is defined here too.

namespace bobbin::detail {

/// The signal that samples a running thread's stack. It is ignored by default, and debuggers pass it on silently.
inline constexpr int kSampleSignal = SIGURG;

/// Unblocks it on a platform thread that runs virtual ones. A program that uses sigwait() blocks every signal.
void accept_sample_signal() noexcept;

/// For an unstarted thread whose stack has a clean thread block.
void create_switched_context(ThreadControl& thread) noexcept;

/// For a carrier's own context: gives an unstarted thread a stack, a block and a context. If that fails, a pool thread
/// drops the body and ends the thread, since user code must not run on a carrier's own stack.
[[nodiscard]] bool try_begin(ThreadControl& thread, StackCache& stacks) noexcept;

/// Throws std::invalid_argument, naming `field`, for a size other than 0 that is out of range.
void check_stack_size(std::size_t size, const char* field);

}  // namespace bobbin::detail
