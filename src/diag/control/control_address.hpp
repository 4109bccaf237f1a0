#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// What the two ends of the control socket agree on. A connection carries one request and its reply:
//   request  VERB [ARGUMENTS] \n
//   reply    ok LENGTH \n TEXT, or: error LENGTH \n MESSAGE

namespace bobbin::detail {

inline constexpr std::size_t kLongestRequest = 1024;
inline constexpr std::string_view kReplyOk = "ok";
inline constexpr std::string_view kReplyError = "error";

/// How long a lease on events or on a profile lasts unless it is renewed.
inline constexpr std::chrono::seconds kLeaseDuration{30};

/// Where the processes of `user` keep their sockets: bobbin-UID, in /tmp or BOBBIN_CONTROL_DIR.
[[nodiscard]] std::string control_folder(uid_t user);

/// PID.sock in that folder.
[[nodiscard]] std::string control_path(uid_t user, pid_t process);

/// The owner of `folder`, if it is a folder, not a link, and closed to everybody else.
[[nodiscard]] std::optional<uid_t> sole_user_of(const std::string& folder) noexcept;

/// Connects without waiting. Returns a non-blocking descriptor, or the negated error number. Throws
/// std::invalid_argument if `path` is too long.
[[nodiscard]] long connect_to_path(const std::string& path);

}  // namespace bobbin::detail
