#pragma once

#include <atomic>

#include "hooks/caller.hpp"
#include "reactor/descriptor.hpp"

// A stop ends a library's wait for a connection by resetting the connection, as the network could have. The library
// then knows that it is broken, and does not give the rest of one request's reply to the next.
//
// The kernel reports a reset once. After that it shows a clean end of stream to readers, sends SIGPIPE to writers, and
// lets connect() start again. So the hooks go on reporting it, to every thread.

namespace bobbin::detail {

/// Wakes everything that waits for it. A TCP peer is sent a reset.
void reset_connection(const Descriptor& descriptor) noexcept;

/// Set before the first reset, so a program that has had none pays only for reading it.
inline constinit std::atomic<bool> has_reset_a_connection{false};

/// Whether reset_connection() has reset this socket, under any number. A system call.
[[nodiscard]] bool is_reset(int number) noexcept;

/// Whether it was reset under this very number. For a number that never was, it makes no system call.
[[nodiscard]] bool was_reset_as(int number) noexcept;

/// Each sets errno for a call on a reset socket: refuse_reset() instead of the call, and report_reset() after it.
void refuse_reset(Caller caller) noexcept;
void report_reset(Caller caller) noexcept;

/// Whether a call's `result` and errno come from a reset by a stop.
[[nodiscard]] bool has_met_reset(int number, long result) noexcept;

/// Returns what `call`, a hook's work on the descriptor `number`, returns; or -1 and ECONNRESET for a reset connection.
template <class Call>
[[gnu::always_inline]] inline auto unless_reset(Caller caller, int number, const Call& call) -> decltype(call()) {
  if (has_reset_a_connection.load(std::memory_order_relaxed) && was_reset_as(number)) [[unlikely]] {
    refuse_reset(caller);
    return -1;
  }
  const auto result = call();
  if (result > 0 || !has_reset_a_connection.load() || !has_met_reset(number, result)) return result;
  report_reset(caller);
  return -1;
}

}  // namespace bobbin::detail
