#pragma once

// sem_post() and a futex wake are allowed in a signal handler, where bobbin's queues are not. The helper thread does it
// instead.

namespace bobbin::detail {

/// For a thread that is about to park. If no thread can be started, the next call tries again.
void start_wake_relay() noexcept;

/// Has all that are parked on `word` woken soon. Safe in a signal handler.
void relay_wake(const void* word) noexcept;

}  // namespace bobbin::detail
