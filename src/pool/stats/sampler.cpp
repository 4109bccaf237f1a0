#include "pool/stats/sampler.hpp"

#include <algorithm>

namespace bobbin::detail {

Sample Sampler::take(Deadline time) noexcept {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  const Sample sample{.time = time, .weight = gap_.load(kRelaxed)};
  const Deadline paid_until = std::max(paid_until_.load(kRelaxed), time - (kBurst * kClose)) + (sample.weight * kClose);
  std::uint32_t gap = 1;
  if (paid_until > time) {
    const std::uint32_t random = (random_.load(kRelaxed) * 1664525U) + 1013904223U;  // best in its high bits
    random_.store(random, kRelaxed);
    gap += (random >> 24U) % kLongestGap;
  }
  paid_until_.store(std::min(paid_until, time), kRelaxed);
  gap_.store(gap, kRelaxed);
  skips_left_.store(gap - 1, kRelaxed);
  return sample;
}

}  // namespace bobbin::detail
