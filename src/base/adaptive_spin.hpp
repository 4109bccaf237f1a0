#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "base/clock.hpp"
#include "base/platform.hpp"

namespace bobbin::detail {

/// Spins before a sleep for as long as that pays. Each miss doubles the number of sleeps that go without, so a thread
/// whose waits are long, or whose partner shares its CPU, wastes under a microsecond per sleep. One thread uses it.
class AdaptiveSpin {
 public:
  /// Returns whether `ready` came true.
  template <class Ready>
  bool until(const Ready& ready) noexcept {
    if (skips_left_ > 0) {
      --skips_left_;
      return false;
    }
    Deadline end = kNever;  // most hits come before the clock is worth reading
    for (Deadline time{}; time < end;) {
      for (int turn = 0; turn < kTurnsPerClockRead; ++turn) {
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
  // Longer than it takes a sleeping partner to wake and answer, or two threads that both sleep would never recover.
  static constexpr std::chrono::microseconds kLength{50};
  static constexpr int kTurnsPerClockRead = 32;
  static constexpr std::uint8_t kMaxPenalty = 127;

  std::uint8_t penalty_ = 0;
  std::uint8_t skips_left_ = 0;
};

}  // namespace bobbin::detail
