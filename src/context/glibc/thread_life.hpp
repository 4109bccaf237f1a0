#pragma once

// What glibc does around the function of a thread. These are for the calling thread, which has a ThreadBlock.

namespace bobbin::detail::glibc {

void begin_thread() noexcept;

/// Destroys its `thread_local` variables, and then the values of its keys. It may be called again.
void run_thread_destructors() noexcept;

/// Frees what libc has made for it, and abandons the robust mutexes that it holds. Nothing may be allocated afterwards:
/// an allocator would make a cache for the thread again.
void end_thread() noexcept;

}  // namespace bobbin::detail::glibc
