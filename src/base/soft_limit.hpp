#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/time.hpp>

namespace bobbin::detail {

/// A bound on how many may do something at once, which cannot turn into a deadlock: for as long as others wait and
/// none of those inside makes progress, it rises. Not thread-safe.
class SoftLimit {
 public:
  struct Growth {
    std::size_t step = 0;  // none for a hard limit
    std::chrono::nanoseconds interval{};
    bool slows_down = false;  // the interval grows with the limit
  };

  constexpr SoftLimit(std::size_t usual, Growth growth) noexcept : usual_(usual), value_(usual), growth_(growth) {}

  [[nodiscard]] std::size_t value() const noexcept { return value_; }
  [[nodiscard]] bool is_hard() const noexcept { return growth_.step == 0; }

  /// Call it while something waits at the limit. `progress` is any count that changes as those inside advance.
  /// Returns when to call again.
  Deadline raise_if_stalled(std::uint64_t progress, Deadline time) noexcept {
    if (is_hard()) return kNever;
    if (progress == progress_ && next_step_ != kNever) {
      if (time < next_step_) return next_step_;
      value_ += growth_.step;
    }
    progress_ = progress;
    return next_step_ = time + (growth_.interval * static_cast<long>(growth_.slows_down ? value_ / usual_ : 1));
  }

  /// Call it when nothing waits. Lowers a raised limit to `in_use`, but not below the usual value.
  void relax(std::size_t in_use) noexcept {
    next_step_ = kNever;
    if (in_use < value_) value_ = in_use > usual_ ? in_use : usual_;
  }

 private:
  std::size_t usual_;
  std::size_t value_;
  Growth growth_;
  std::uint64_t progress_ = 0;
  Deadline next_step_ = kNever;
};

}  // namespace bobbin::detail
