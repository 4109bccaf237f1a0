#pragma once

// pthread_cancel() unwinds a thread from inside the call in which it waits. Every frame from there to the hook must
// let it pass: one that is noexcept ends the process.

/// Starts the definition of a hook that may wait, and that glibc's headers declare noexcept. It has another name in
/// C++, and glibc's for the linker.
// NOLINTBEGIN(bugprone-macro-parentheses): they are parts of a declaration
#define BOBBIN_UNWINDABLE_HOOK(Result, name, ...)   \
  Result unwindable_##name(__VA_ARGS__) asm(#name); \
  Result unwindable_##name(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

namespace bobbin::detail {

/// Whether a call acts on pthread_cancel() in a thread whose cancellation is deferred.
enum class OnCancel : bool { kDeferred, kActsHere };

/// enter_kernel(), for a call that may wait, and from which pthread_cancel() may unwind the thread.
long wait_in_kernel(OnCancel on_cancel, long number, long a, long b, long c, long d, long e, long f);

}  // namespace bobbin::detail
