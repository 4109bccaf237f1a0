#pragma once

#include <chrono>

#include "base/platform.hpp"
#include "hooks/locks/word_wait.hpp"

namespace bobbin::detail {

/// A waiter that has been losing a lock for this long is starving, and threads that arrive then let it go first.
inline constexpr std::chrono::milliseconds kTimeToStarve{1};

/// They give way for at most this long: the waiter may not exist after a fork(), or may be waiting for one of them.
inline constexpr std::chrono::milliseconds kLongestGiveWay{50};

/// The three-state mutex of Drepper's "Futexes Are Tricky", over await_change(). As in glibc, a running thread may
/// overtake those that wait. But on one carrier it always would, so it may not overtake one that is starving.
/// All zeroes is a free lock, and it may be destroyed as soon as it is free.
class WordLock {
 public:
  [[nodiscard]] bool is_held() const noexcept { return (word_.load(std::memory_order_relaxed) & ~kStarving) != kFree; }

  /// Fails while a waiter is starving, even if the lock is free.
  [[nodiscard]] bool try_lock_fair() noexcept {
    std::uint32_t seen = kFree;
    return word_.compare_exchange_strong(seen, kHeld, std::memory_order_acquire, std::memory_order_relaxed);
  }

  /// Fails only if it is held.
  [[nodiscard]] bool try_lock() noexcept {
    std::uint32_t starving = kStarving;
    return try_lock_fair() || word_.compare_exchange_strong(starving, kStarving | kAwaited);
  }

  /// Returns false if the wait expires.
  [[nodiscard]] bool lock(WordWait wait);

  void unlock() noexcept {
    std::uint32_t seen = kHeld;
    if (word_.compare_exchange_strong(seen, kFree)) [[likely]] {
      return;
    }
    word_.fetch_and(kStarving);
    wake_waiters(word_, 1);
  }

 private:
  static constexpr std::uint32_t kFree = 0;
  static constexpr std::uint32_t kHeld = 1;
  static constexpr std::uint32_t kAwaited = 2;
  static constexpr std::uint32_t kStarving = 4;  // beside kFree or kAwaited

  Word word_;
};

}  // namespace bobbin::detail
