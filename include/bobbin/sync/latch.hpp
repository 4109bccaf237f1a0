#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>

namespace bobbin {

/// A count that threads wait to reach zero, where it stays. They then see what was written before each count_down().
/// Thread-safe. The only waiter may destroy it while the last count_down() is still returning.
class Latch : detail::Immovable {
 public:
  /// Throws std::invalid_argument if `count` is negative.
  explicit Latch(std::ptrdiff_t count);

  /// Lowers the count, but not below zero. Never waits. Throws std::invalid_argument if `steps` is negative.
  void count_down(std::ptrdiff_t steps = 1);

  /// Waits for zero. Throws Cancelled if it has to wait in a task that is asked to stop.
  void wait() const { static_cast<void>(wait_until(kNever)); }

  /// wait(), but returns false if the deadline passes first.
  [[nodiscard]] bool wait_until(Deadline deadline) const;
  [[nodiscard]] bool wait_for(Duration limit) const { return wait_until(deadline_after(limit)); }

  /// Whether the count is zero. Never waits.
  [[nodiscard]] bool try_wait() const noexcept { return count() == 0; }

  /// count_down(), then wait().
  void arrive_and_wait(std::ptrdiff_t steps = 1) {
    count_down(steps);
    wait();
  }

  [[nodiscard]] std::ptrdiff_t count() const noexcept;

  [[nodiscard]] static constexpr std::ptrdiff_t max() noexcept { return PTRDIFF_MAX; }

 private:
  mutable std::atomic<std::uint64_t> word_;
};

}  // namespace bobbin
