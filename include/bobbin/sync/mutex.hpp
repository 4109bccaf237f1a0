#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/sync/any_deadline.hpp>

namespace bobbin {
namespace detail {
struct Wait;
}

/// A lock for both kinds of thread that may be held across a wait. Meets TimedLockable. A running thread may overtake
/// those that wait, but one that has waited for a millisecond and lost is handed the lock next.
/// It may be destroyed as soon as it is free and nobody waits for it.
class Mutex : detail::Immovable {
 public:
  constexpr Mutex() noexcept = default;

  /// Waits for the lock. Ignores stop requests. Like every form that waits, it throws std::system_error
  /// (resource_deadlock_would_occur) if the caller already holds the lock.
  void lock();

  /// lock(), but throws Cancelled if the calling task has been asked to stop, on entry or meanwhile.
  void lock_interruptibly();

  /// Takes the lock if it is free. Never waits.
  [[nodiscard]] bool try_lock() noexcept;

  /// Returns false if the deadline passes first. Throws Cancelled if it has to wait in a task that is asked to stop.
  [[nodiscard]] bool try_lock_until(AnyDeadline deadline);
  [[nodiscard]] bool try_lock_for(Duration limit) { return try_lock_until(deadline_after(limit)); }

  /// Never waits. Aborts with a message unless the caller holds the lock.
  void unlock() noexcept;

  /// The this_thread::id() of the holder, or 0. Any thread may ask; only the holder can rely on the answer.
  [[nodiscard]] std::uint64_t owner() const noexcept;

 private:
  bool lock_contended(const detail::Wait& wait);
  void unlock_contended() noexcept;

  std::atomic<std::uint64_t> word_{0};
};

}  // namespace bobbin
