#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <system_error>

#include "base/clock.hpp"
#include "base/platform.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {

/// What a thread does between attempts on a held lock: it spins, then queues, and at last asks for a hand-off.
class Contention {
 public:
  /// Pauses, unless it is time to park. Long pauses let the holder keep the cache line for several critical sections.
  [[nodiscard]] bool spin() noexcept {
    if (pause_ > kLongestPause) return false;
    for (int i = 0; i < pause_; ++i) cpu_relax();
    pause_ *= 2;
    return true;
  }

  /// Call before each park. Returns whether the thread has waited so long that it must be handed the lock.
  [[nodiscard]] bool starves_on_parking() noexcept {
    const Deadline time = real_now();
    first_park_ = std::min(first_park_, time);
    pause_ = kShortestPause;
    return time - first_park_ >= kStarvation;
  }

  /// A pinned thread may be what keeps a waiter ahead of it, or one already woken, from running. So it goes first.
  [[nodiscard]] bool goes_first() const noexcept { return pinned_; }

  /// A thread that was woken and lost the race for the lock goes back to the front.
  [[nodiscard]] QueueEnd queue_end() const noexcept {
    return goes_first() || first_park_ != kNever ? QueueEnd::kFront : QueueEnd::kBack;
  }

 private:
  static constexpr int kShortestPause = 32;
  static constexpr int kLongestPause = 128;
  static constexpr std::chrono::milliseconds kStarvation{1};

  int pause_ = kShortestPause;
  Deadline first_park_ = kNever;
  bool pinned_ = current_context().is_virtual && current_context().pins > 0;
};

[[noreturn]] inline void throw_relocked(std::string_view type) {
  throw std::system_error(std::make_error_code(std::errc::resource_deadlock_would_occur),
                          "a thread tried to lock a " + std::string(type) + " that it already holds");
}

}  // namespace bobbin::detail
