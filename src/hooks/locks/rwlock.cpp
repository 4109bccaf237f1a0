// One word holds the readers' count, the writer and who waits, and a release that finds waiters wakes them all. Writers
// first queue for `gate_`, so that a release wakes one of them and not thousands. As in glibc, readers overtake a
// waiting writer unless the lock's kind says otherwise, so a reader may lock again.
//
// On one carrier, a holder would always take the lock again before a waiter could run. So a thread that arrives gives
// way to a starving waiter for a while, as word_lock.hpp describes. A reader that already holds some rwlock does not,
// since the waiter may be waiting for it.

#include <cstddef>

#include "hooks/libc.hpp"
#include "hooks/locks/lock_owners.hpp"
#include "hooks/locks/word_lock.hpp"
#include "hooks/pin.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

enum class Access : bool { kRead, kWrite };

constinit thread_local std::uint32_t read_locks_held = 0;

/// A pthread_rwlock_t as the hooks use it: they keep to the bytes before those that glibc's initializers set.
class [[gnu::may_alias]] HookedRwlock {
 public:
  [[nodiscard]] static HookedRwlock& at(pthread_rwlock_t* lock) noexcept {
    return *reinterpret_cast<HookedRwlock*>(lock);
  }

  [[nodiscard]] bool is_foreign() const noexcept { return as_libcs().__data.__shared != 0; }
  [[nodiscard]] bool is_written_by_caller() const noexcept {
    return writer_.load(std::memory_order_relaxed) == current_context().id;
  }

  [[nodiscard]] bool try_lock(Access access) noexcept {
    std::uint32_t seen = state_.load();
    return try_lock(access, seen, 0, 0);
  }

  /// Fails, too, if the caller has to give way to a starving waiter.
  [[nodiscard]] bool try_lock_fair(Access access) noexcept {
    std::uint32_t seen = state_.load();
    return try_lock(access, seen, gives_way_to(access), 0);
  }

  /// Returns false if the wait expires.
  [[nodiscard]] bool lock(Access access, const WordWait& wait) {
    // A thread that cannot park may be in the allocator or a signal handler, and so skips the gate.
    if (access == Access::kRead || !wait.caller.can_park()) return contend(access, wait);
    if (!gate_.lock(wait)) return false;
    const bool is_locked = contend(access, wait);
    gate_.unlock();
    return is_locked;
  }

  void unlock() noexcept {
    static_assert(offsetof(HookedRwlock, writer_) == kRwlockWriterOffset);
    std::uint32_t seen = state_.load();
    if ((seen & kWriter) != 0) writer_.store(0, std::memory_order_relaxed);
    if ((seen & kWriter) == 0 && read_locks_held > 0) --read_locks_held;
    const auto released = [&] { return (seen & kReaders) > 1 ? seen - 1 : seen & (kWriterWaits | kStarving); };
    while (!state_.compare_exchange_weak(seen, released())) {
    }
    if ((seen & kReaders) <= 1 && (seen & kAwaited) != 0) wake_waiters(state_);
  }

 private:
  // kAwaited is set by a thread as it waits, and cleared by the release that wakes it. kWriterWaits is set along with
  // it by a writer, and cleared by one that takes the lock or gives up.
  static constexpr std::uint32_t kWriter = 1U << 31U;
  static constexpr std::uint32_t kAwaited = 1U << 30U;
  static constexpr std::uint32_t kWriterWaits = 1U << 29U;
  static constexpr std::uint32_t kWriterStarves = 1U << 28U;
  static constexpr std::uint32_t kReaderStarves = 1U << 27U;
  static constexpr std::uint32_t kStarving = kWriterStarves | kReaderStarves;
  static constexpr std::uint32_t kReaders = kReaderStarves - 1;

  [[nodiscard]] static std::uint32_t gives_way_to(Access access) noexcept {
    if (access == Access::kWrite) return kStarving;
    return read_locks_held == 0 ? kWriterStarves : 0;
  }

  [[nodiscard]] const pthread_rwlock_t& as_libcs() const noexcept {
    return *reinterpret_cast<const pthread_rwlock_t*>(this);
  }

  [[nodiscard]] std::uint32_t obstacles_to(Access access) const noexcept {
    if (access == Access::kWrite) return kWriter | kReaders;
    return as_libcs().__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP ? kWriter | kWriterWaits : kWriter;
  }

  // Fails while any flag in `respected` is set, and on success clears those in `cleared`. After a failure, `seen` is
  // the state that prevented it.
  [[nodiscard]] bool try_lock(Access access, std::uint32_t& seen, std::uint32_t respected,
                              std::uint32_t cleared) noexcept {
    // Do not give way to a starving reader while readers are kept out, since it could not take the lock.
    const auto in_the_way = [&] {
      return obstacles_to(access) |
             ((seen & obstacles_to(Access::kRead)) != 0 ? respected & ~kReaderStarves : respected);
    };
    while ((seen & in_the_way()) == 0) {
      const std::uint32_t locked = access == Access::kRead ? seen + 1 : (seen & ~kWriterWaits) | kWriter;
      if (!state_.compare_exchange_weak(seen, locked & ~cleared)) continue;
      if (access == Access::kWrite) writer_.store(current_context().id, std::memory_order_relaxed);
      if (access == Access::kRead) ++read_locks_held;
      return true;
    }
    return false;
  }

  // Clears `flags`, and wakes the waiters so that those who still need one set it again.
  void withdraw(std::uint32_t flags) noexcept {
    state_ &= ~flags;
    wake_waiters(state_);
  }

  // Sets `flags` and waits for a change, unless the state is no longer `seen`. Returns whether the wait expired.
  [[nodiscard]] bool expires(std::uint32_t seen, std::uint32_t flags, const WordWait& wait) {
    const std::uint32_t marked = seen | kAwaited | flags;
    return state_.compare_exchange_strong(seen, marked) && await_change(state_, marked, wait) == ETIMEDOUT;
  }

  [[nodiscard]] bool contend(Access access, const WordWait& wait) {
    const bool writes = access == Access::kWrite;
    const std::uint32_t waits = writes ? kWriterWaits : 0;
    const std::uint32_t starves = writes ? kWriterStarves : kReaderStarves;
    const Deadline starves_at = real_now() + kTimeToStarve;
    std::uint32_t respected = gives_way_to(access);
    std::uint32_t own_flag = 0;
    for (std::uint32_t seen = state_.load(); !try_lock(access, seen, respected, own_flag); seen = state_.load()) {
      if ((seen & obstacles_to(access)) == 0) {
        // Only a starving waiter is in the way. It may be gone, so wait for a limited time and then clear its flag.
        if (expires(seen, 0, wait.at_most(kLongestGiveWay))) withdraw(std::exchange(respected, 0));
        continue;
      }
      if (own_flag == 0 && real_now() >= starves_at) {
        own_flag = starves;
        respected = 0;
      }
      // Readers that overlap never wake a writer, so it has to find out by itself that it is starving.
      const WordWait step = writes && own_flag == 0 ? wait.at_most(kTimeToStarve) : wait;
      if (expires(seen, waits | own_flag, step) && wait.expiry.has_passed()) {
        withdraw(waits | own_flag);
        return false;
      }
    }
    return true;
  }

  Word state_;
  WordLock gate_;
  std::atomic<std::uint64_t> writer_;  // this_thread::id(); relaxed, since only that thread finds its own here
};

static_assert(sizeof(HookedRwlock) <= offsetof(pthread_rwlock_t, __data.__shared));

int lock_foreign(pthread_rwlock_t* lock, Access access, TimeLimit limit) {
  const bool reads = access == Access::kRead;
  return acquire_pinned([&] {
    if (limit.time == nullptr) return (reads ? libc::pthread_rwlock_rdlock : libc::pthread_rwlock_wrlock)(lock);
    return (reads ? libc::pthread_rwlock_clockrdlock : libc::pthread_rwlock_clockwrlock)(lock, limit.clock, limit.time);
  });
}

int lock_rwlock(pthread_rwlock_t* object, Access access, Caller caller, TimeLimit limit = {}) {
  HookedRwlock& lock = HookedRwlock::at(object);
  if (lock.is_foreign()) return lock_foreign(object, access, limit);
  if (!limit.is_valid()) return EINVAL;
  if (lock.try_lock_fair(access)) return 0;
  if (lock.is_written_by_caller()) return EDEADLK;
  return lock.lock(access, {caller, WaitReason::kPthreadRwlock, limit.expiry()}) ? 0 : ETIMEDOUT;
}

int try_lock_rwlock(pthread_rwlock_t* object, Access access) noexcept {
  HookedRwlock& lock = HookedRwlock::at(object);
  if (!lock.is_foreign()) return lock.try_lock(access) ? 0 : EBUSY;
  return acquire_pinned([&] {
    return (access == Access::kRead ? libc::pthread_rwlock_tryrdlock : libc::pthread_rwlock_trywrlock)(object);
  });
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

BOBBIN_UNWINDABLE_HOOK(int, pthread_rwlock_rdlock, pthread_rwlock_t* lock) {
  return lock_rwlock(lock, Access::kRead, Caller());
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_rwlock_wrlock, pthread_rwlock_t* lock) {
  return lock_rwlock(lock, Access::kWrite, Caller());
}

int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  return after_failed_attempt(Caller(), try_lock_rwlock(lock, Access::kRead));
}

int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  return after_failed_attempt(Caller(), try_lock_rwlock(lock, Access::kWrite));
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_rwlock_timedrdlock, pthread_rwlock_t* lock, const timespec* until) {
  return lock_rwlock(lock, Access::kRead, Caller(), {CLOCK_REALTIME, until});
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_rwlock_timedwrlock, pthread_rwlock_t* lock, const timespec* until) {
  return lock_rwlock(lock, Access::kWrite, Caller(), {CLOCK_REALTIME, until});
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_rwlock_clockrdlock, pthread_rwlock_t* lock, clockid_t clock,
                       const timespec* until) {
  return lock_rwlock(lock, Access::kRead, Caller(), {clock, until});
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_rwlock_clockwrlock, pthread_rwlock_t* lock, clockid_t clock,
                       const timespec* until) {
  return lock_rwlock(lock, Access::kWrite, Caller(), {clock, until});
}

int pthread_rwlock_unlock(pthread_rwlock_t* object) noexcept {
  HookedRwlock& lock = HookedRwlock::at(object);
  if (lock.is_foreign()) return release_pinned([&] { return libc::pthread_rwlock_unlock(object); });
  lock.unlock();
  return 0;
}

}  // extern "C"
