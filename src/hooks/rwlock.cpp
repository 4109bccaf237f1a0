// One word holds the readers' count, the writer and who waits, and a release that finds waiters wakes them all. Writers
// line up at a gate first, so that a release wakes one of them and not thousands. As in glibc, readers overtake a
// waiting writer unless the lock's kind says otherwise, so a reader may lock again.

#include <cstddef>

#include "hooks/libc.hpp"
#include "hooks/lock_owners.hpp"
#include "hooks/pin.hpp"
#include "hooks/word_lock.hpp"

namespace bobbin::detail {
namespace {

enum class Access : bool { kRead, kWrite };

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
    return try_lock(access, seen);
  }

  /// Returns false if the wait expires.
  [[nodiscard]] bool lock(Access access, const WordWait& wait) {
    // The gate's holder may be parked on this very carrier, so a thread that cannot park walks past.
    if (access == Access::kRead || !wait.caller.can_park()) return compete(access, wait);
    if (!gate_.lock(wait)) return false;
    const bool is_locked = compete(access, wait);
    gate_.unlock();
    return is_locked;
  }

  void unlock() noexcept {
    static_assert(offsetof(HookedRwlock, writer_) == kRwlockWriterOffset);
    std::uint32_t seen = state_.load();
    if ((seen & kWriter) != 0) writer_.store(0, std::memory_order_relaxed);
    const auto released = [&] { return (seen & kReaders) > 1 ? seen - 1 : seen & kWriterWaits; };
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
  static constexpr std::uint32_t kReaders = kWriterWaits - 1;

  [[nodiscard]] const pthread_rwlock_t& as_libcs() const noexcept {
    return *reinterpret_cast<const pthread_rwlock_t*>(this);
  }

  [[nodiscard]] std::uint32_t obstacles_to(Access access) const noexcept {
    if (access == Access::kWrite) return kWriter | kReaders;
    if (as_libcs().__data.__flags != PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP) return kWriter;
    // A pinned reader may be what keeps the waiting writer from running.
    const ThreadContext& reader = current_context();
    return reader.is_virtual && reader.pins > 0 ? kWriter : kWriter | kWriterWaits;
  }

  // If it fails, `seen` is the state that stood in its way.
  [[nodiscard]] bool try_lock(Access access, std::uint32_t& seen) noexcept {
    while ((seen & obstacles_to(access)) == 0) {
      if (!state_.compare_exchange_weak(seen, access == Access::kRead ? seen + 1 : (seen & kAwaited) | kWriter))
        continue;
      if (access == Access::kWrite) writer_.store(current_context().id, std::memory_order_relaxed);
      return true;
    }
    return false;
  }

  [[nodiscard]] bool compete(Access access, const WordWait& wait) {
    const std::uint32_t marks = access == Access::kRead ? kAwaited : kAwaited | kWriterWaits;
    for (std::uint32_t seen = state_.load(); !try_lock(access, seen); seen = state_.load()) {
      if (!state_.compare_exchange_strong(seen, seen | marks)) continue;
      if (await_change(state_, seen | marks, wait) != ETIMEDOUT) continue;
      if (access == Access::kWrite) {
        state_ &= ~kWriterWaits;
        wake_waiters(state_);
      }
      return false;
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
  return acquire_pinned(PinReason::kKernelLock, [&] {
    if (limit.time == nullptr) return (reads ? libc::pthread_rwlock_rdlock : libc::pthread_rwlock_wrlock)(lock);
    return (reads ? libc::pthread_rwlock_clockrdlock : libc::pthread_rwlock_clockwrlock)(lock, limit.clock, limit.time);
  });
}

int lock_rwlock(pthread_rwlock_t* object, Access access, Caller caller, TimeLimit limit = {}) {
  HookedRwlock& lock = HookedRwlock::at(object);
  if (lock.is_foreign()) return lock_foreign(object, access, limit);
  if (!limit.is_valid()) return EINVAL;
  if (lock.try_lock(access)) return 0;
  if (lock.is_written_by_caller()) return EDEADLK;
  return lock.lock(access, {caller, WaitReason::kPthreadRwlock, limit.expiry()}) ? 0 : ETIMEDOUT;
}

int try_lock_rwlock(pthread_rwlock_t* object, Access access) noexcept {
  HookedRwlock& lock = HookedRwlock::at(object);
  if (!lock.is_foreign()) return lock.try_lock(access) ? 0 : EBUSY;
  return acquire_pinned(PinReason::kKernelLock, [&] {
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

int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept { return try_lock_rwlock(lock, Access::kRead); }

int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept { return try_lock_rwlock(lock, Access::kWrite); }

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
  if (lock.is_foreign()) return unpin_after_release(libc::pthread_rwlock_unlock(object));
  lock.unlock();
  return 0;
}

}  // extern "C"
