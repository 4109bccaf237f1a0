#pragma once

#include <exception>

namespace bobbin::detail {

/// std::current_exception(), for a `catch (...)` around the program's code that does not rethrow.
///
/// pthread_exit() and pthread_cancel() unwind a thread too, but must not unwind the runtime's own frames. So this ends
/// the unwinding, returns an Error instead, and makes is_thread_exiting() true.
[[nodiscard]] std::exception_ptr caught_failure() noexcept;

/// Whether the calling thread is to end as soon as the runtime has finished with its task.
[[nodiscard]] bool is_thread_exiting() noexcept;

/// Clears is_thread_exiting(), for a thread that has to keep running.
void postpone_thread_exit() noexcept;

}  // namespace bobbin::detail
