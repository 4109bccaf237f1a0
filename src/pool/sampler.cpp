#include "pool/sampler.hpp"

#include <algorithm>

namespace bobbin::detail {

Sample Sampler::take(Deadline time) noexcept {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  const Sample sample{.time = time, .weight = gap_.load(kRelaxed)};
  const bool close = sample.time - last_.load(kRelaxed) < sample.weight * kClose;
  const std::uint32_t density =
      close ? std::min(density_.load(kRelaxed) + 1, 2 * kTorrent) : density_.load(kRelaxed) / 2;
  std::uint32_t gap = 1;
  if (close && density >= kTorrent) {
    const std::uint32_t random = (random_.load(kRelaxed) * 1664525U) + 1013904223U;  // best in its high bits
    random_.store(random, kRelaxed);
    gap += (random >> 24U) % kLongestGap;
  }
  last_.store(sample.time, kRelaxed);
  density_.store(density, kRelaxed);
  gap_.store(gap, kRelaxed);
  skips_left_.store(gap - 1, kRelaxed);
  return sample;
}

}  // namespace bobbin::detail
