// Locks that a thread must not hold while it is parked. Another thread on its carrier would be let into a stream, whose
// lock is recursive, and would spin for ever on a spin lock.

#include "hooks/libc.hpp"
#include "hooks/pin.hpp"

using namespace bobbin::detail;

extern "C" {

BOBBIN_UNWINDABLE_HOOK(void, flockfile, FILE* stream) {
  pin_in_libc(PinReason::kStreamLock);
  libc::flockfile(stream);
}

int ftrylockfile(FILE* stream) noexcept {
  return acquire_pinned(PinReason::kStreamLock, [&] { return libc::ftrylockfile(stream); });
}

void funlockfile(FILE* stream) noexcept {
  libc::funlockfile(stream);
  unpin_in_libc();
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_spin_lock, pthread_spinlock_t* lock) {
  return acquire_pinned(PinReason::kSpinLock, [&] { return libc::pthread_spin_lock(lock); });
}

int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  return acquire_pinned(PinReason::kSpinLock, [&] { return libc::pthread_spin_trylock(lock); });
}

int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  return unpin_after_release(libc::pthread_spin_unlock(lock));
}

}  // extern "C"
