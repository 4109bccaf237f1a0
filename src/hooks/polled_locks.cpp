// Locks whose release announces nothing that a hook could see. Their holder may be parked, so a virtual thread neither
// spins for long nor sleeps in the kernel: it lets others run, and looks again.

#include "base/platform.hpp"
#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

template <class Attempt>
void keep_trying(WaitReason reason, const Attempt& attempt) noexcept {
  constexpr int kSpins = 100;
  constexpr int kYields = 10;
  Pacer pacer(reason);
  for (int failures = 0; attempt() != 0; failures = std::min(failures + 1, kSpins + kYields)) {
    if (failures < kSpins) {
      cpu_relax();
    } else if (failures < kSpins + kYields) {
      current_parker().yield();
    } else {
      static_cast<void>(pacer.wait(kNever, OnStop::kKeepWaiting));
    }
  }
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

BOBBIN_UNWINDABLE_HOOK(void, flockfile, FILE* stream) {
  if (!Caller().can_park()) return libc::flockfile(stream);
  keep_trying(WaitReason::kStreamLock, [&] { return libc::ftrylockfile(stream); });
}

int ftrylockfile(FILE* stream) noexcept { return after_failed_attempt(Caller(), libc::ftrylockfile(stream)); }

BOBBIN_UNWINDABLE_HOOK(int, pthread_spin_lock, pthread_spinlock_t* lock) {
  if (!Caller().can_park()) return libc::pthread_spin_lock(lock);
  keep_trying(WaitReason::kSpinLock, [&] { return libc::pthread_spin_trylock(lock); });
  return 0;
}

int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  return after_failed_attempt(Caller(), libc::pthread_spin_trylock(lock));
}

}  // extern "C"
