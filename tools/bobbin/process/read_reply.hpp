#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

namespace bobbin::tool {

/// The text of the reply that `process` sends on `socket`. Throws std::runtime_error with a message for the user if it
/// refuses, sends something else, hangs up early, or sends nothing for `timeout`.
[[nodiscard]] std::string read_reply(pid_t process, int socket, std::chrono::milliseconds timeout);

}  // namespace bobbin::tool
