#pragma once

#include <atomic>
#include <string_view>

// fork() copies none of the runtime's threads, and the child shares the parent's epoll instances. So once bobbin has
// started a thread, whatever would depend on one in a forked child fails at once instead of hanging.

namespace bobbin::detail {

inline constexpr std::string_view kForkedChildMessage =
    "this process was forked after bobbin had started threads, so it cannot use bobbin; call exec, or fork earlier";

// Relaxed: written while the child has one thread.
inline constinit std::atomic<bool> forked_child{false};

inline bool is_forked_child() noexcept { return forked_child.load(std::memory_order_relaxed); }

[[noreturn]] void throw_forked_child();

inline void throw_if_forked_child() {
  if (is_forked_child()) throw_forked_child();
}

/// Makes is_forked_child() true in every child forked from now on.
void watch_for_forks() noexcept;

}  // namespace bobbin::detail
