#include "rehearsal/gauges.hpp"

#include <cmath>
#include <utility>

namespace bobbin::tool {

Gauges::Gauges(Nanoseconds expected_length)
    : width_(
          std::llround(round_step(std::max(1e6, static_cast<double>(expected_length.count()) * 2 / kMostIntervals)))) {}

void Gauges::note(Nanoseconds time, const Level& level) {
  while (std::cmp_greater_equal(time / width_, kMostIntervals)) {
    std::vector<Level> merged((peaks_.size() + 1) / 2);
    for (std::size_t index = 0; index < peaks_.size(); ++index) merged[index / 2].raise_to(peaks_[index]);
    peaks_ = std::move(merged);
    width_ *= 2;
  }
  peaks_.resize(static_cast<std::size_t>(time / width_) + 1, last_);
  peaks_.back().raise_to(level);
  last_ = level;
}

double round_step(double value) {
  const double power = std::pow(10.0, std::floor(std::log10(value)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * power >= value) return factor * power;
  }
  return 10 * power;
}

}  // namespace bobbin::tool
