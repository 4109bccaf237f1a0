#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

// The environment variables that bobbin reads. An empty one counts as unset, letter case and surrounding blanks do not
// matter, and a value that makes no sense throws std::invalid_argument naming the variable.

namespace bobbin::detail {

/// BOBBIN_CARRIERS: how many carriers the default scheduler has.
[[nodiscard]] std::optional<std::size_t> carriers_setting();

/// BOBBIN_CONTEXT: what a virtual thread runs on.
enum class ContextSetting : std::uint8_t { kAuto, kSwitched, kPthread };
[[nodiscard]] ContextSetting context_setting();

/// BOBBIN_STACK_GUARD: how the end of a virtual thread's stack is guarded.
enum class StackGuard : std::uint8_t { kAuto, kMprotect, kOff };
[[nodiscard]] StackGuard stack_guard_setting();

/// BOBBIN_TRACE_PINNED: whether stuck carriers are printed.
enum class TracePinned : std::uint8_t { kOff, kShort, kFull };
[[nodiscard]] TracePinned trace_pinned_setting();

/// BOBBIN_CONTROL: whether the process has a control socket. Only kOn reports a failure to open it.
enum class ControlSocket : std::uint8_t { kAuto, kOn, kOff };
[[nodiscard]] ControlSocket control_setting();

/// BOBBIN_CONTROL_DIR: an absolute path, taken as it is, under which control sockets are kept. /tmp by default.
[[nodiscard]] std::string control_dir_setting();

/// BOBBIN_RECORD: the file, taken as it is, that gets a recording at exit. Empty if there is none.
[[nodiscard]] std::string record_setting();

/// BOBBIN_RECORD_EVENTS: what that recording has beyond the default events.
[[nodiscard]] std::string record_events_setting();

/// BOBBIN_PINNED_THRESHOLD_MS: how long a thread holds its carrier before that is reported.
[[nodiscard]] std::optional<std::chrono::milliseconds> pinned_threshold_setting();

}  // namespace bobbin::detail
