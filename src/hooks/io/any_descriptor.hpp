#pragma once

#include <span>

#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {

/// One look of poll(), select() or epoll_wait() with a timeout of zero. It is told which of the interests, by their
/// positions, have been closed since the wait began. Returns 0 if nothing is ready.
using Look = FunctionRef<long(std::span<const std::size_t> closed)>;

/// Looks whenever one of `interests` stirs, and returns the first look that finds something, 0 at the expiry,
/// -EINTR, or under CancellableCalls -ECANCELED. Otherwise a stop request resets the connection that it waits
/// for, if there is one. Under a `signal_mask`, it also looks every 20 ms, since a look is what delivers signals.
[[nodiscard]] long await_any(std::span<const pollfd> interests, Expiry expiry, const sigset_t* signal_mask,
                             Look look) noexcept;

/// Whether a call of that kind is for await_any(): a task makes it, and `limit`, null for none, lets it wait.
[[nodiscard]] bool is_waiting_call(Caller caller, const timespec* limit) noexcept;

inline constexpr timespec kNoTime{};

}  // namespace bobbin::detail
