#pragma once

#include <cstdint>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/park/detail/completion.hpp>

#include "park/parker.hpp"

// exit() runs the destructors of static objects on the thread that calls it, whose task never ends. So the destructor
// of an executor, a scheduler or a thread's handle must not wait for threads that are waiting for that task.

namespace bobbin::detail {

/// Whether the caller is a task, and has called exit(). It unwinds the stack to find out.
[[nodiscard]] bool is_task_in_exit() noexcept;

/// For a destructor that is about to wait for `done`, which is set once `threads` have ended. Returns false if that
/// wait would deadlock, as above. To find out, it may itself wait for `done`, as `wait` says. If a stop request ends
/// that wait inside exit(), it calls `on_stop` and keeps waiting.
[[nodiscard]] bool can_await_in_destructor(Completion& done, Wait wait,
                                           FunctionRef<std::vector<std::uint64_t>()> threads,
                                           FunctionRef<void()> on_stop) noexcept;

}  // namespace bobbin::detail
