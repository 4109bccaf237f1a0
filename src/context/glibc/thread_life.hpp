#pragma once

// What glibc does around the function of a thread. These are for the calling thread, which has a ThreadBlock.

namespace bobbin::detail::glibc {

void begin_thread() noexcept;

/// Destroys its `thread_local` variables, and then the values of its keys, other than jemalloc's. It may be called
/// again.
void run_thread_destructors() noexcept;

/// Frees what libc has allocated for the thread, and abandons the robust mutexes that it holds. Call
/// run_thread_destructors() once more afterwards, and then allocate nothing, or the allocator's thread cache leaks.
void end_thread() noexcept;

}  // namespace bobbin::detail::glibc
