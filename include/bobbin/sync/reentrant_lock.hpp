#pragma once

#include <cstdint>

#include <bobbin/sync/mutex.hpp>

namespace bobbin {

/// A Mutex that its holder may lock again. It is free once each lock has had its unlock. Otherwise every member keeps
/// the contract of Mutex.
class ReentrantLock {
 public:
  constexpr ReentrantLock() noexcept = default;

  void lock();
  void lock_interruptibly();
  [[nodiscard]] bool try_lock() noexcept;
  [[nodiscard]] bool try_lock_until(AnyDeadline deadline);
  [[nodiscard]] bool try_lock_for(Duration limit) { return try_lock_until(deadline_after(limit)); }
  void unlock() noexcept;
  [[nodiscard]] std::uint64_t owner() const noexcept { return mutex_.owner(); }

  /// How many times the caller holds it.
  [[nodiscard]] std::uint64_t hold_count() const noexcept;

 private:
  friend class ConditionVariable;

  [[nodiscard]] bool try_reenter() noexcept;

  Mutex mutex_;
  std::uint64_t reentries_ = 0;  // guarded by `mutex_`
};

}  // namespace bobbin
