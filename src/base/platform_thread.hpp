#pragma once

#include <functional>
#include <string>
#include <thread>

namespace bobbin::detail {

/// Starts a platform thread, which inherits the caller's signal mask. Throws a std::system_error that names the limits
/// on threads, and Error in a forked child.
[[nodiscard]] std::thread start_platform_thread(const std::string& name, std::function<void()> body);

/// Sets the name that ps, top and gdb show for the calling platform thread, which keep its first 15 bytes.
void set_kernel_thread_name(const std::string& name) noexcept;

[[nodiscard]] std::string kernel_thread_name();

}  // namespace bobbin::detail
