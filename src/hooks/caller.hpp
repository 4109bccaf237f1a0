#pragma once

#include <atomic>
#include <cstdint>

#include "base/fork_guard.hpp"
#include "hooks/process/modules.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {

/// Until this has been called, every caller counts as the allocator.
void init_caller_checks(CodeRange allocator) noexcept;

/// Whether this is the child of a vfork(), which has its parent's memory and must leave it alone. A system call.
[[nodiscard]] bool is_vfork_child() noexcept;

/// How many forks lie between the process that loaded the hooks and this one.
[[nodiscard]] std::uint32_t fork_depth() noexcept;

// The size is stored last, with a release.
inline constinit std::atomic<std::uintptr_t> allocator_start{0};
inline constinit std::atomic<std::uintptr_t> allocator_size{UINTPTR_MAX};

inline constinit thread_local bool is_in_handler = false;

inline bool is_in_signal_handler() noexcept { return is_in_handler; }

/// Whether the reactor's locks may be taken. Not in a signal handler, which may have interrupted their holder, nor in a
/// child process.
[[nodiscard]] inline bool may_lock_reactor() noexcept {
  return !is_in_signal_handler() && !is_forked_child() && !is_vfork_child();
}

/// The code that has called a hook. Construct it in the hook itself, since it takes the return address.
class Caller {
 public:
  explicit Caller(const void* code = __builtin_return_address(0)) noexcept : code_(code) {}

  /// Whether the call may use the runtime, and ends on a stop request. The allocator and signal handlers may have
  /// interrupted the runtime, so they get libc's own behaviour.
  [[nodiscard]] bool is_task() const noexcept {
    const ThreadContext* context = own_context();
    return context != nullptr && (context->is_virtual || context->stop != nullptr) && !is_in_signal_handler() &&
           !is_allocator() && !is_forked_child();
  }

  [[nodiscard]] bool is_virtual_task() const noexcept { return is_task() && own_context()->is_virtual; }

  /// Whether a wait would also free a carrier.
  [[nodiscard]] bool can_park() const noexcept { return is_virtual_task() && own_context()->pins == 0; }

  [[nodiscard]] bool is_allocator() const noexcept {
    const std::uintptr_t size = allocator_size.load(std::memory_order_acquire);
    return CodeRange{allocator_start.load(std::memory_order_relaxed), size}.contains(code_);
  }

 private:
  const void* code_;
};

}  // namespace bobbin::detail
