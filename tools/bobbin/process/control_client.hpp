#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>

namespace bobbin::tool {

/// Sends one request to the control socket of `process`, and returns the reply. Throws std::runtime_error with a
/// message for the user if the process cannot be reached, refuses the request, or sends nothing for `timeout`.
[[nodiscard]] std::string ask(pid_t process, std::string_view request,
                              std::chrono::milliseconds timeout = std::chrono::seconds(60));

}  // namespace bobbin::tool
