#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <thread>

namespace bobbin::detail {

/// Starts a platform thread that runs the program's code. It inherits the caller's signal mask or, from a background
/// thread, the mask of whoever started that. Throws a std::system_error that names the limits on threads, and Error in
/// a forked child.
[[nodiscard]] std::thread start_platform_thread(const std::string& name, std::function<void()> body);

/// The same for a detached thread that does the runtime's own work, and takes none of the program's signals.
void start_background_thread(const std::string& name, std::function<void()> body);

/// Throws the std::system_error of those two functions, after pthread_create() has returned `error`.
[[noreturn]] void throw_no_thread(int error, const std::string& name);

/// Sets the name that ps, top and gdb show for the calling platform thread, which keep its first 15 bytes.
void set_kernel_thread_name(const std::string& name) noexcept;

[[nodiscard]] std::string kernel_thread_name();

/// Waits for a thread of this process that is about to end, until the kernel no longer uses its memory.
void await_end_of_kernel_thread(pid_t thread) noexcept;

/// Whether a thread of this process runs or waits for a CPU. Without /proc, or a descriptor to read it with, it is
/// unknown.
[[nodiscard]] std::optional<bool> is_runnable(pid_t thread);

}  // namespace bobbin::detail
