#pragma once

#include <chrono>
#include <cstdint>
#include <ratio>
#include <type_traits>

namespace bobbin {

/// A length of time, made from any std::chrono duration. One that is too large saturates and then means "for ever".
/// A negative one counts as zero.
class Duration {
 public:
  constexpr Duration() noexcept = default;

  template <class Rep, class Period>
  constexpr Duration(std::chrono::duration<Rep, Period> length) noexcept : value_(saturate(length)) {}

  constexpr operator std::chrono::nanoseconds() const noexcept { return value_; }

  /// The longest duration. A wait of this length never times out.
  static constexpr Duration forever() noexcept { return std::chrono::nanoseconds::max(); }

  [[nodiscard]] constexpr std::chrono::nanoseconds nanoseconds() const noexcept { return value_; }

  friend constexpr bool operator==(Duration left, Duration right) noexcept { return left.value_ == right.value_; }
  friend constexpr auto operator<=>(Duration left, Duration right) noexcept { return left.value_ <=> right.value_; }

 private:
  template <class Rep, class Period>
  static constexpr std::int64_t saturate(std::chrono::duration<Rep, Period> length) noexcept {
    using Scale = std::ratio_divide<Period, std::nano>;
    const Rep count = length.count();
    if (!(count > 0)) return 0;
    if constexpr (std::is_integral_v<Rep> && Scale::den == 1) {
      const bool fits = static_cast<std::uint64_t>(count) <= static_cast<std::uint64_t>(INT64_MAX / Scale::num);
      return fits ? static_cast<std::int64_t>(count) * Scale::num : INT64_MAX;
    } else {
      const long double rounded = (static_cast<long double>(count) * Scale::num / Scale::den) + 0.5L;
      return rounded < static_cast<long double>(INT64_MAX) ? static_cast<std::int64_t>(rounded) : INT64_MAX;
    }
  }

  std::chrono::nanoseconds value_{};
};

/// A moment on the monotonic clock. Every wait with a `_for` form has an `_until` form that takes one.
using Deadline = std::chrono::steady_clock::time_point;

/// The deadline that never comes.
inline constexpr Deadline kNever = Deadline::max();

/// The time that bobbin's waits go by: steady_clock's, or a ManualClock's while one lives.
[[nodiscard]] Deadline now() noexcept;

/// `start + length`, or kNever where that would overflow.
[[nodiscard]] constexpr Deadline deadline_after(Duration length, Deadline start) noexcept {
  return length == Duration::forever() || start >= kNever - length.nanoseconds() ? kNever
                                                                                 : start + length.nanoseconds();
}

/// `now() + length`, or kNever where that would overflow.
[[nodiscard]] inline Deadline deadline_after(Duration length) noexcept {
  return length == Duration::forever() ? kNever : deadline_after(length, now());
}

}  // namespace bobbin
