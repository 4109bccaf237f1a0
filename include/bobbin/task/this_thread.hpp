#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include <bobbin/base/time.hpp>

namespace bobbin::this_thread {

/// Whether the caller is a virtual thread.
[[nodiscard]] bool is_virtual() noexcept;

/// The calling thread's number, virtual or platform. Never 0, and never used again in this process.
[[nodiscard]] std::uint64_t id() noexcept;

/// The name that the thread was given. A virtual thread without one has "", a platform thread the kernel's name for it.
[[nodiscard]] std::string name();

/// Renames the calling thread in dumps, profiles and recordings, for instance after the request that it serves. In a
/// task of an executor or a handler of http::Server, the thread gets its earlier name back afterwards. The kernel's
/// name for a platform thread stays as it is.
void set_name(std::string name);

/// Whether the task that this thread is running has been asked to stop. False inside a StopShield.
[[nodiscard]] bool stop_requested() noexcept;

/// Throws Cancelled if stop_requested(). For loops that compute without waiting.
void throw_if_stop_requested();

/// The nearest of the time limits that will stop this task, by the clock of now(), or kNever. For handing the time that
/// is left to a library or a server, which a stop does not reach. It is kNever inside a StopShield.
[[nodiscard]] Deadline deadline() noexcept;

/// A token that fires when stop_requested() turns true for the current scope; one that never fires if nothing can stop
/// it. Its callbacks run pinned, on the thread that asks for the stop, before the task's wait is ended.
[[nodiscard]] std::stop_token stop_token();

}  // namespace bobbin::this_thread
