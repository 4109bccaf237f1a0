#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "quantities.hpp"

namespace bobbin::tool {

/// How full the executor is.
struct Level {
  std::size_t queued = 0;  ///< In its queue, or waiting for a caller that it holds up.
  std::size_t threads = 0;
  std::size_t active = 0;

  void raise_to(const Level& other) {
    queued = std::max(queued, other.queued);
    threads = std::max(threads, other.threads);
    active = std::max(active, other.active);
  }
};

/// The highest levels in each interval of a replay. Intervals double in width as needed, so their number is bounded.
class Gauges {
 public:
  static constexpr std::size_t kMostIntervals = 240;

  /// Starts with a round width that cuts `expected_length` into at most half of kMostIntervals.
  explicit Gauges(Nanoseconds expected_length);

  /// `time` never goes back. An interval without a sample keeps the last level.
  void note(Nanoseconds time, const Level& level);

  [[nodiscard]] Nanoseconds width() const { return width_; }
  [[nodiscard]] const std::vector<Level>& peaks() const { return peaks_; }

 private:
  Nanoseconds width_;
  std::vector<Level> peaks_;
  Level last_;
};

/// The least of 1, 2, 5, 10, 20 and so on, times any power of ten, that is not below `value`, which is above zero.
[[nodiscard]] double round_step(double value);

}  // namespace bobbin::tool
