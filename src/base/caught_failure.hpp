#pragma once

#include <exception>

namespace bobbin::detail {

/// std::current_exception(), for a `catch (...)` around the program's code that does not rethrow.
///
/// pthread_exit() and pthread_cancel() unwind a thread too, and the runtime's own frames cannot let that pass. So this
/// ends the unwinding and returns an Error in its place, and from then on is_thread_exiting().
[[nodiscard]] std::exception_ptr caught_failure() noexcept;

/// Whether the calling thread is to end as soon as the runtime has finished with its task.
[[nodiscard]] bool is_thread_exiting() noexcept;

/// For such a thread that has to go on after all.
void postpone_thread_exit() noexcept;

}  // namespace bobbin::detail
