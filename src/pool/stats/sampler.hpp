#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include <bobbin/base/time.hpp>

namespace bobbin::detail {

/// A reading of the clock that stands for `weight` events. With a weight of zero the clock was not read.
struct Sample {
  Deadline time{};
  std::uint32_t weight = 0;
};

/// Chooses which events are worth a reading of the clock: all of them while they are far apart, and about one in 64
/// when they come less than 2 µs apart. The gaps are random, or a periodic pattern in the work could always fall
/// between them.
///
/// Threads may share one. Its fields are relaxed and never updated atomically, since a race only skews the sample.
class Sampler {
 public:
  using Clock = Deadline (*)() noexcept;

  [[nodiscard]] Sample next(Clock clock = now) noexcept {
    const std::uint32_t skips = skips_left_.load(std::memory_order_relaxed);
    if (skips == 0) return take(clock());
    skips_left_.store(skips - 1, std::memory_order_relaxed);
    return {};
  }

 private:
  static constexpr std::chrono::microseconds kClose{2};
  static constexpr std::uint32_t kBurst = 256;
  static constexpr std::uint32_t kLongestGap = 128;

  Sample take(Deadline time) noexcept;

  std::atomic<std::uint32_t> skips_left_{0};
  std::atomic<std::uint32_t> gap_{1};  // events from the last sample to the next
  std::atomic<std::uint32_t> random_{1};

  // A token bucket, as a time: each event uses up kClose, and up to kBurst of those can be saved. Events are skipped
  // only while the bucket is empty, so a short burst is timed in full.
  std::atomic<Deadline> paid_until_{Deadline::min()};
};

}  // namespace bobbin::detail
