#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "base/clock.hpp"
#include "base/platform.hpp"

namespace bobbin::detail {

/// Spins briefly before a sleep. Each failed spin doubles the number of sleeps that skip the spin, so a thread whose
/// waits are long, or whose waker shares its CPU, wastes under a microsecond per sleep. Not thread-safe.
class AdaptiveSpin {
 public:
  /// Returns whether `ready` came true.
  template <class Ready>
  bool until(const Ready& ready) noexcept {
    if (skips_left_ > 0) {
      --skips_left_;
      return false;
    }
    Deadline end = kNever;  // most spins succeed before the first read of the clock
    for (Deadline time{}; time < end;) {
      for (int spin = 0; spin < kSpinsPerClockRead; ++spin) {
        if (ready()) {
          penalty_ /= 2;
          return true;
        }
        cpu_relax();
      }
      time = real_now();
      end = std::min(end, time + kLength);
    }
    penalty_ = std::min<std::uint8_t>(static_cast<std::uint8_t>((penalty_ * 2) + 1), kMaxPenalty);
    skips_left_ = penalty_;
    return false;
  }

 private:
  // Longer than a sleeping peer takes to wake and reply, or two threads that both sleep would never spin with success.
  static constexpr std::chrono::microseconds kLength{50};
  static constexpr int kSpinsPerClockRead = 32;
  static constexpr std::uint8_t kMaxPenalty = 127;

  std::uint8_t penalty_ = 0;
  std::uint8_t skips_left_ = 0;
};

}  // namespace bobbin::detail
