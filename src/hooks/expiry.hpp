#pragma once

#include <chrono>
#include <ctime>

#include <bobbin/base/time.hpp>

#include "base/clock.hpp"

namespace bobbin::detail {

constexpr bool has_valid_fraction(const timespec& time) noexcept {
  return time.tv_nsec >= 0 && time.tv_nsec < 1'000'000'000;
}

constexpr bool is_valid_length(const timespec& length) noexcept {
  return length.tv_sec >= 0 && has_valid_fraction(length);
}

/// It saturates.
constexpr Duration sum_of(Duration first, Duration second) noexcept {
  return deadline_after(first, Deadline(second.nanoseconds())).time_since_epoch();
}

constexpr Duration to_duration(const timespec& length) noexcept {
  if (length.tv_sec < 0) return {};
  return sum_of(std::chrono::seconds(length.tv_sec), std::chrono::nanoseconds(length.tv_nsec));
}

/// When a call of libc gives up: a time on one of the kernel's clocks, which no ManualClock moves.
class Expiry {
 public:
  /// Never.
  constexpr Expiry() noexcept = default;

  Expiry(clockid_t clock, const timespec& time) noexcept : clock_(clock), time_(to_duration(time)) {}

  [[nodiscard]] static Expiry after(Duration length) noexcept {
    if (length == Duration::forever()) return {};
    return {CLOCK_MONOTONIC, to_timespec(deadline_after(length, real_now()).time_since_epoch())};
  }

  [[nodiscard]] bool is_never() const noexcept { return time_ == Duration::forever(); }
  [[nodiscard]] clockid_t clock() const noexcept { return clock_; }
  [[nodiscard]] timespec time() const noexcept { return to_timespec(time_); }

  [[nodiscard]] Duration time_left() const noexcept {
    if (is_never()) return Duration::forever();
    timespec present{};
    clock_gettime(clock_, &present);
    return time_.nanoseconds() - to_duration(present).nanoseconds();
  }

  [[nodiscard]] bool has_passed() const noexcept { return time_left() == Duration(); }

  /// When it will pass if nobody sets its clock meanwhile.
  [[nodiscard]] Deadline deadline() const noexcept {
    if (is_never()) return kNever;
    const Duration left = time_left();
    return deadline_after(left, real_now());
  }

 private:
  clockid_t clock_ = CLOCK_MONOTONIC;
  Duration time_ = Duration::forever();
};

/// `limit` from now, or never if it is null.
inline Expiry expiry_of(const timespec* limit) noexcept {
  return limit != nullptr ? Expiry::after(to_duration(*limit)) : Expiry();
}

/// The limit of one of pthread's waits, as the caller gave it. It is checked only if the call has to wait.
struct TimeLimit {
  clockid_t clock = CLOCK_MONOTONIC;
  const timespec* time = nullptr;  // null for none

  [[nodiscard]] bool has_valid_clock() const noexcept { return clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME; }
  [[nodiscard]] bool is_valid() const noexcept {
    return has_valid_clock() && (time == nullptr || has_valid_fraction(*time));
  }
  [[nodiscard]] Expiry expiry() const noexcept { return time != nullptr ? Expiry(clock, *time) : Expiry(); }
};

}  // namespace bobbin::detail
