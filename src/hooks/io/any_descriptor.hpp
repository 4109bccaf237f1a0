#pragma once

#include <span>

#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {

/// One call of poll(), select() or epoll_wait() with a timeout of zero. `closed` has the indices of the interests that
/// have been closed since the wait began. Returns 0 if nothing is ready.
using PollOnce = FunctionRef<long(std::span<const std::size_t> closed)>;

/// Calls `poll_once` after each event on one of `interests`, and returns its first result other than 0; or 0 at the
/// expiry, -EINTR, or under CancellableCalls -ECANCELED. Otherwise a stop request resets the connection that it waits
/// for, if there is one. Under a `signal_mask` it also polls every 20 ms, since only a poll delivers signals.
[[nodiscard]] long await_any(std::span<const pollfd> interests, Expiry expiry, const sigset_t* signal_mask,
                             PollOnce poll_once) noexcept;

/// Whether such a call needs await_any(): a task makes it, and `limit`, null for none, lets it wait.
[[nodiscard]] bool is_waiting_call(Caller caller, const timespec* limit) noexcept;

inline constexpr timespec kNoTime{};

}  // namespace bobbin::detail
