#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

// What a process sends to `bobbin profile`, as JSON in the way of readings.hpp. Times are in seconds.

namespace bobbin::detail {

enum class ProfileKind : std::uint8_t {
  kCpu,
  kWall,
  kWait,
  kLocks,  // for the doctor: only the waits for locks
};

/// In the order of ProfileKind.
inline constexpr std::string_view kProfileKindNames[]{"cpu", "wall", "wait", "locks"};

constexpr std::string_view name_of(ProfileKind kind) noexcept {
  return kProfileKindNames[static_cast<std::size_t>(kind)];
}

constexpr std::optional<ProfileKind> find_profile_kind(std::string_view name) noexcept {
  for (std::size_t kind = 0; kind < std::size(kProfileKindNames); ++kind) {
    if (equal_in_any_case(name, kProfileKindNames[kind])) return static_cast<ProfileKind>(kind);
  }
  return std::nullopt;
}

inline constexpr std::string_view kRunningState = "running";

/// See SourceFrame.
struct ProfileFrame {
  std::string function{};
  std::string place{};
  bool is_in_runtime = false;

  static void fields(auto& self, auto visit) {
    visit("function", self.function);
    visit("place", self.place);
    visit("isInRuntime", self.is_in_runtime);
  }
};

/// The samples that have all of this in common but the holder's name.
struct ProfileRow {
  std::uint64_t samples = 0;
  double seconds = 0;  // the time that they represent, over all threads
  std::uint64_t stack = 0;
  std::string state{};  // such as "running" or "waiting for a mutex"
  std::string executor{};
  std::string thread_name{};

  // Of a wait for a lock.
  std::string lock{};          // such as "a mutex at 0x7f00"
  std::string holder_state{};  // empty if the holder is unknown
  std::uint64_t holder_stack = 0;
  std::uint64_t holder_id = 0;  // of the last holder that was seen with that stack
  std::string holder_name{};

  static void fields(auto& self, auto visit) {
    visit("samples", self.samples);
    visit("seconds", self.seconds);
    visit("stack", self.stack);
    visit("state", self.state);
    visit("executor", self.executor);
    visit("threadName", self.thread_name);
    visit("lock", self.lock);
    visit("holderState", self.holder_state);
    visit("holderStack", self.holder_stack);
    visit("holderId", self.holder_id);
    visit("holderName", self.holder_name);
  }
};

struct ProfileData {
  std::string program{};
  std::string kind{};
  std::uint64_t date = 0;  // of its start, in nanoseconds since 1970
  double duration = 0;
  bool is_truncated = false;  // it grew past a limit, so later samples lack their threads' names or their stacks
  std::vector<ProfileFrame> frames{};
  std::vector<std::vector<std::uint64_t>> stacks{};  // indices of frames, innermost first
  std::vector<ProfileRow> rows{};

  static void fields(auto& self, auto visit) {
    visit("program", self.program);
    visit("kind", self.kind);
    visit("date", self.date);
    visit("duration", self.duration);
    visit("isCut", self.is_truncated);
    visit("frames", self.frames);
    visit("stacks", self.stacks);
    visit("rows", self.rows);
  }
};

}  // namespace bobbin::detail
