#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <bobbin/timer/detail/timer.hpp>

namespace bobbin::detail {

/// A hierarchical timing wheel (Varghese and Lauck, 1987): constant time to insert and remove, where a heap would pay a
/// cache miss per level on timeouts that are nearly all cancelled.
///
/// A tick is written in base 64. A timer sits at the level of the highest digit in which its tick differs from the
/// wheel's own, in the slot for that digit. So lower levels always come first, and when the wheel reaches a higher
/// slot, its timers move down. The levels cover all 64 bits, so there is no overflow list.
///
/// Timers come out by tick, then in order of insertion, and never early. Not thread-safe.
class TimingWheel {
 public:
  /// The length of a tick, as a power of two of nanoseconds.
  enum class Resolution : std::uint8_t { kExact = 0, k65Microseconds = 16 };

  constexpr explicit TimingWheel(Resolution resolution = Resolution::k65Microseconds) noexcept
      : tick_shift_(static_cast<unsigned>(resolution)) {}

  void insert(Timer& timer, Deadline due) noexcept;

  /// Returns false if the timer has already come out.
  bool remove(Timer& timer) noexcept;

  /// Takes out one timer that is due at `time`, or returns null.
  [[nodiscard]] Timer* pop_due(Deadline time) noexcept;

  /// When pop_due() next has something to do: no later than the first timer's tick. kNever if the wheel is empty.
  [[nodiscard]] Deadline next_due() const noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  static constexpr unsigned kDigitBits = 6;
  static constexpr unsigned kSlots = 1U << kDigitBits;
  static constexpr unsigned kLevels = 11;

  struct Slot {
    unsigned level;
    unsigned digit;
    std::uint64_t first_tick;
  };

  void place(Timer& timer) noexcept;
  [[nodiscard]] Slot first_slot() const noexcept;

  unsigned tick_shift_;
  std::uint64_t tick_ = 0;
  std::size_t size_ = 0;
  std::array<std::uint64_t, kLevels> occupied_{};
  std::array<IntrusiveList<Timer>, std::size_t{kLevels} * kSlots> slots_{};
};

}  // namespace bobbin::detail
