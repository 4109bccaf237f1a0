#pragma once

#include "base/platform.hpp"
#include "hooks/word_wait.hpp"

namespace bobbin::detail {

/// The three-state mutex of Drepper's "Futexes Are Tricky", over await_change(). As in glibc, a running thread may
/// overtake those that wait. All zeroes is a free lock, and it may be destroyed as soon as it is free.
class WordLock {
 public:
  [[nodiscard]] bool is_held() const noexcept { return word_.load(std::memory_order_relaxed) != kFree; }

  [[nodiscard]] bool try_lock() noexcept {
    std::uint32_t seen = kFree;
    return word_.compare_exchange_strong(seen, kHeld, std::memory_order_acquire, std::memory_order_relaxed);
  }

  /// Returns false if the wait expires.
  [[nodiscard]] bool lock(WordWait wait) {
    // A holder on another core is usually done sooner than a carrier can be woken.
    for (int turn = 0; turn < kSpins && word_.load(std::memory_order_relaxed) == kHeld; ++turn) cpu_relax();
    if (try_lock()) return true;
    while (word_.exchange(kAwaited) != kFree) {
      if (await_change(word_, kAwaited, wait) == ETIMEDOUT) return false;
      wait.place = QueueEnd::kFront;  // one that was woken and lost keeps its place
    }
    return true;
  }

  void unlock() noexcept {
    if (word_.exchange(kFree) == kAwaited) [[unlikely]] {
      wake_waiters(word_, 1);
    }
  }

 private:
  static constexpr std::uint32_t kFree = 0;
  static constexpr std::uint32_t kHeld = 1;
  static constexpr std::uint32_t kAwaited = 2;
  static constexpr int kSpins = 16;

  Word word_;
};

}  // namespace bobbin::detail
