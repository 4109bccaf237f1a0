#pragma once

#include <sys/types.h>

#include <ctime>
#include <optional>

#include <bobbin/base/time.hpp>

namespace bobbin::detail {

/// The time for the runtime's own housekeeping, which a ManualClock does not affect.
inline Deadline real_now() noexcept { return std::chrono::steady_clock::now(); }

/// The inverse of deadline_after(), by now().
inline Duration time_until(Deadline deadline) noexcept {
  return deadline == kNever ? Duration::forever() : Duration(deadline - now());
}

/// Zero if there is no such clock, such as the CPU clock of a thread that has ended.
[[nodiscard]] std::chrono::nanoseconds read_clock(clockid_t clock) noexcept;

/// The clock of the CPU time of any thread of this process, as the kernel encodes it.
constexpr clockid_t cpu_clock_of(pid_t thread) noexcept {
  constexpr unsigned kScheduledTimeOfThread = 6;
  return static_cast<clockid_t>((~static_cast<unsigned>(thread) << 3U) | kScheduledTimeOfThread);
}

/// Makes now() return `time`, or real time again.
void override_now(std::optional<Deadline> time) noexcept;

[[nodiscard]] bool is_now_overridden() noexcept;

/// For a time that the kernel gave, which cannot overflow.
inline std::chrono::nanoseconds from_timespec(const timespec& time) noexcept {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

inline timespec to_timespec(Duration length) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(length.nanoseconds());
  return {.tv_sec = seconds.count(), .tv_nsec = (length.nanoseconds() - seconds).count()};
}

}  // namespace bobbin::detail
