#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

// clang's -Wthread-safety checks these annotations.
#ifdef __clang__
#define BOBBIN_LOCK_ANNOTATION(x) __attribute__((x))
#else
#define BOBBIN_LOCK_ANNOTATION(x)
#endif
#define BOBBIN_GUARDED_BY(lock) BOBBIN_LOCK_ANNOTATION(guarded_by(lock))
#define BOBBIN_REQUIRES(lock) BOBBIN_LOCK_ANNOTATION(requires_capability(lock))

namespace bobbin::detail {

/// The runtime's internal lock. It blocks the platform thread, so it is held only for short stretches that neither
/// park nor run user code. It may be destroyed as soon as it is free.
class BOBBIN_LOCK_ANNOTATION(capability("mutex")) Lock {
 public:
  void lock() noexcept BOBBIN_LOCK_ANNOTATION(acquire_capability()) {
    std::uint32_t seen = kFree;
    if (!state_.compare_exchange_strong(seen, kHeld, std::memory_order_acquire, std::memory_order_relaxed)) {
      lock_contended();
    }
  }

  void unlock() noexcept BOBBIN_LOCK_ANNOTATION(release_capability()) {
    // Not an exchange, which would double the lock's cost. lock.cpp says what becomes of a sleeper that this misses.
    const bool has_sleepers = state_.load(std::memory_order_relaxed) == kHeldWithSleepers;
    state_.store(kFree, std::memory_order_release);
    if (has_sleepers) wake_one(state_);
  }

  /// Whether any thread of the process has gone to sleep on a Lock, and has yet to take it.
  [[nodiscard]] static bool has_any_sleeper() noexcept;

 private:
  static constexpr std::uint32_t kFree = 0;
  static constexpr std::uint32_t kHeld = 1;
  static constexpr std::uint32_t kHeldWithSleepers = 2;

  void lock_contended() noexcept;
  static void wake_one(const std::atomic<std::uint32_t>& state) noexcept;

  std::atomic<std::uint32_t> state_{kFree};
};

/// Holds a Lock for a scope.
class [[nodiscard]] BOBBIN_LOCK_ANNOTATION(scoped_lockable) LockGuard {
 public:
  explicit LockGuard(Lock& lock) noexcept BOBBIN_LOCK_ANNOTATION(acquire_capability(lock)) : lock_(&lock) {
    lock.lock();
  }
  ~LockGuard() BOBBIN_LOCK_ANNOTATION(release_capability()) {
    if (lock_ != nullptr) lock_->unlock();
  }
  LockGuard(const LockGuard&) = delete;
  LockGuard& operator=(const LockGuard&) = delete;

  /// Releases it before the end of the scope.
  void unlock() noexcept BOBBIN_LOCK_ANNOTATION(release_capability()) { std::exchange(lock_, nullptr)->unlock(); }

 private:
  Lock* lock_;
};

}  // namespace bobbin::detail
