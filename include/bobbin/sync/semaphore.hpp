#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/sync/any_deadline.hpp>

namespace bobbin {

/// A count of permits. Waiters get them in order of arrival, and nobody overtakes a waiter. Thread-safe.
/// Whoever acquires the last permit may destroy it while the release is still returning.
class Semaphore : detail::Immovable {
 public:
  /// Throws std::invalid_argument if `permits` is negative.
  explicit Semaphore(std::ptrdiff_t permits);

  /// Waits for a permit. Throws Cancelled if it has to wait in a task that is asked to stop.
  void acquire() { static_cast<void>(try_acquire_until(kNever)); }

  /// Takes a permit if there is one. Never waits.
  [[nodiscard]] bool try_acquire() noexcept;

  /// acquire(), but returns false if the deadline passes first.
  [[nodiscard]] bool try_acquire_until(AnyDeadline deadline);
  [[nodiscard]] bool try_acquire_for(Duration limit) { return try_acquire_until(deadline_after(limit)); }

  /// Adds permits, from any thread. Never waits. Throws std::invalid_argument, and adds none, if `permits` is negative
  /// or the count would pass max().
  void release(std::ptrdiff_t permits = 1);

  /// How many permits are free at this moment.
  [[nodiscard]] std::ptrdiff_t available() const noexcept;

  [[nodiscard]] static constexpr std::ptrdiff_t max() noexcept { return PTRDIFF_MAX; }

 private:
  [[nodiscard]] bool try_hand_over(std::uint64_t permits) noexcept;

  std::atomic<std::uint64_t> word_;
};

}  // namespace bobbin
