#pragma once

#include <atomic>
#include <climits>
#include <cstdint>

#include "hooks/caller.hpp"
#include "hooks/expiry.hpp"
#include "hooks/threads/cancellation_point.hpp"
#include "park/wait_queue.hpp"

// The futex under all of the hooks' locks. A virtual thread that can park waits in bobbin's queue for the address.
// Every other thread sleeps in the kernel, as it would under libc, and so may be anywhere: in the allocator, in a
// signal handler, in a forked child or under pthread_cancel(). A wake goes to both places. A thread that is woken and
// cannot run, because its carrier is pinned, therefore never holds up the one that pins it.
//
// Building the locks on bobbin's own was rejected: those need the thread's parker, which such callers may have
// interrupted, and they hand a lock over to a thread that a fork() may have left behind.

namespace bobbin::detail {

using Word = std::atomic<std::uint32_t>;

struct WordWait {
  Caller caller;
  WaitReason reason;
  Expiry expiry{};
  QueueEnd place = QueueEnd::kBack;
  OnCancel on_cancel = OnCancel::kDeferred;

  /// The same wait, but for no longer than `length`.
  [[nodiscard]] WordWait at_most(Duration length) const noexcept {
    return {caller, reason, expiry.time_left() > length ? Expiry::after(length) : expiry, place, on_cancel};
  }
};

/// Waits while `word` holds `expected`, ignoring stop requests. Returns ETIMEDOUT, EINTR if a handler has run on a
/// sleeping platform thread, or else 0, perhaps spuriously.
[[nodiscard]] int await_change(const Word& word, std::uint32_t expected, const WordWait& wait);

/// Wakes `count` waiters of each kind, after a sequentially consistent change of the word, which may be gone by now.
/// Safe in a signal handler.
void wake_waiters(const Word& word, int count = INT_MAX) noexcept;

/// The half of await_change() for a thread that can park. Returns 0 if it was woken, EAGAIN or ETIMEDOUT.
[[nodiscard]] int park_on(const Word& word, std::uint32_t expected, WaitReason reason, Deadline deadline,
                          QueueEnd place) noexcept;

/// The half of wake_waiters() for parked threads. Returns how many it woke.
int wake_parked(const void* word, int count) noexcept;

}  // namespace bobbin::detail
