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

/// A lock for one writer or many readers. Meets TimedLockable and SharedTimedLockable. Neither side starves: a new
/// reader queues behind a waiting writer, so a reader must not lock again, nor try to become the writer.
/// Waiting, stopping, errors and destruction are as for the Mutex member of the same name.
class SharedMutex : detail::Immovable {
 public:
  constexpr SharedMutex() noexcept = default;

  void lock();
  void lock_interruptibly();
  [[nodiscard]] bool try_lock() noexcept;
  [[nodiscard]] bool try_lock_until(AnyDeadline deadline);
  [[nodiscard]] bool try_lock_for(Duration limit) { return try_lock_until(deadline_after(limit)); }
  void unlock() noexcept;

  void lock_shared();
  void lock_shared_interruptibly();
  [[nodiscard]] bool try_lock_shared() noexcept;
  [[nodiscard]] bool try_lock_shared_until(AnyDeadline deadline);
  [[nodiscard]] bool try_lock_shared_for(Duration limit) { return try_lock_shared_until(deadline_after(limit)); }

  /// Aborts with a message if no reader holds the lock. Readers are only counted, so it cannot tell which.
  void unlock_shared() noexcept;

  /// The this_thread::id() of the writer that holds the lock, or 0.
  [[nodiscard]] std::uint64_t owner() const noexcept;

 private:
  bool lock_within(const detail::Wait& wait);
  bool lock_shared_within(const detail::Wait& wait);

  std::atomic<std::uint64_t> word_{0};
};

}  // namespace bobbin
