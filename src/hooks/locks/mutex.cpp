#include "hooks/locks/mutex.hpp"

#include "hooks/libc.hpp"
#include "hooks/pin.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

int take_ownership(HookedMutex& mutex) noexcept {
  mutex.owner.store(current_context().id, std::memory_order_relaxed);
  return 0;
}

int reenter(HookedMutex& mutex) noexcept {
  if (mutex.reentries == UINT32_MAX) return EAGAIN;
  ++mutex.reentries;
  return 0;
}

int lock_foreign(pthread_mutex_t* mutex, TimeLimit limit) {
  return acquire_pinned([&] {
    if (limit.time == nullptr) return libc::pthread_mutex_lock(mutex);
    if (limit.clock == CLOCK_REALTIME) return libc::pthread_mutex_timedlock(mutex, limit.time);
    return libc::pthread_mutex_clocklock(mutex, limit.clock, limit.time);
  });
}

[[gnu::noinline]] int unlock_unusual(pthread_mutex_t* object) noexcept {
  HookedMutex& mutex = HookedMutex::at(object);
  if (mutex.is_foreign()) return release_pinned([&] { return libc::pthread_mutex_unlock(object); });
  if (mutex.checks_owner() && !mutex.is_callers()) return EPERM;
  if (mutex.reentries > 0) {
    --mutex.reentries;
  } else {
    mutex.owner.store(0, std::memory_order_relaxed);
    mutex.lock.unlock();
  }
  return 0;
}

}  // namespace

[[gnu::noinline]] int lock_mutex(pthread_mutex_t* object, Caller caller, TimeLimit limit) {
  HookedMutex& mutex = HookedMutex::at(object);
  if (mutex.is_foreign()) return lock_foreign(object, limit);
  current_context();  // registers the thread now: that takes a lock, and this mutex may be the allocator's
  if (mutex.checks_owner() && mutex.is_callers()) return mutex.is_recursive() ? reenter(mutex) : EDEADLK;
  if (!mutex.lock.try_lock_fair()) {
    if (!limit.is_valid()) return mutex.lock.try_lock() ? take_ownership(mutex) : EINVAL;
    if (!mutex.lock.lock({caller, WaitReason::kPthreadMutex, limit.expiry()})) return ETIMEDOUT;
  }
  return take_ownership(mutex);
}

}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

BOBBIN_UNWINDABLE_HOOK(int, pthread_mutex_lock, pthread_mutex_t* object) {
  HookedMutex& mutex = HookedMutex::at(object);
  if (own_context() != nullptr && !mutex.is_foreign() && mutex.lock.try_lock_fair()) [[likely]] {
    return take_ownership(mutex);
  }
  return lock_mutex(object, Caller());
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_mutex_timedlock, pthread_mutex_t* mutex, const timespec* until) {
  return lock_mutex(mutex, Caller(), {CLOCK_REALTIME, until});
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_mutex_clocklock, pthread_mutex_t* mutex, clockid_t clock, const timespec* until) {
  const TimeLimit limit{clock, until};
  return limit.has_valid_clock() ? lock_mutex(mutex, Caller(), limit) : EINVAL;
}

int pthread_mutex_trylock(pthread_mutex_t* object) noexcept {
  HookedMutex& mutex = HookedMutex::at(object);
  if (mutex.is_foreign()) {
    return after_failed_attempt(Caller(), acquire_pinned([&] { return libc::pthread_mutex_trylock(object); }));
  }
  current_context();  // as in lock_mutex()
  if (mutex.lock.try_lock_fair()) return take_ownership(mutex);
  // The mutex is free, but a starving waiter is queued behind this thread on its carrier. Yield to it, or a loop in
  // std::lock() would overtake it for ever.
  if (!mutex.lock.is_held() && Caller().can_park()) current_parker().yield();
  if (mutex.lock.try_lock()) return take_ownership(mutex);
  return mutex.is_recursive() && mutex.is_callers() ? reenter(mutex) : after_failed_attempt(Caller(), EBUSY);
}

int pthread_mutex_unlock(pthread_mutex_t* object) noexcept {
  HookedMutex& mutex = HookedMutex::at(object);
  if ((mutex.kind & (HookedMutex::kForeign | HookedMutex::kType)) != 0) [[unlikely]] {
    return unlock_unusual(object);
  }
  mutex.owner.store(0, std::memory_order_relaxed);
  mutex.lock.unlock();
  return 0;
}

int pthread_mutex_destroy(pthread_mutex_t* object) noexcept {
  const HookedMutex& mutex = HookedMutex::at(object);
  return !mutex.is_foreign() && mutex.lock.is_held() ? EBUSY : libc::pthread_mutex_destroy(object);
}

}  // extern "C"
