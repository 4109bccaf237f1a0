#pragma once

#include <csignal>

#include "stack/stack_cache.hpp"
#include "vthread/thread/thread_control.hpp"

// How a virtual thread gets its context, and what it runs there. start_thread() is defined here too.

namespace bobbin::detail {

/// What makes a running thread show its stack. It is ignored by default, and debuggers pass it on in silence.
inline constexpr int kSampleSignal = SIGURG;

/// For a platform thread that runs virtual ones. A program that waits for its signals has blocked them all.
void accept_sample_signal() noexcept;

/// For an unstarted thread whose stack has a block that is as good as new.
void create_switched_context(ThreadControl& thread) noexcept;

/// For a carrier's own context: gives an unstarted thread a stack, a block and a context. If that fails, another
/// thread drops its body and ends it, since that runs the program's code.
[[nodiscard]] bool try_begin(ThreadControl& thread, StackCache& stacks) noexcept;

/// Throws std::invalid_argument, naming `field`, for a size other than 0 that is out of range.
void check_stack_size(std::size_t size, const char* field);

}  // namespace bobbin::detail
