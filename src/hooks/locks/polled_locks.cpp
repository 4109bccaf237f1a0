// Spin locks and stream locks, whose release sends no wake-up that a hook could see. Their holder may be parked, so a
// virtual thread neither spins for long nor sleeps in the kernel: it yields, and then polls with backoff.

#include <array>
#include <atomic>

#include "base/platform.hpp"
#include "hooks/libc.hpp"
#include "hooks/locks/word_lock.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

// How many threads sleep between polls of the locks whose addresses share a hash.
std::atomic<std::uint32_t>& sleepers_for(const volatile void* lock) noexcept {
  constexpr unsigned kHashBits = 8;
  static constinit std::array<std::atomic<std::uint32_t>, 1U << kHashBits> counts{};
  return counts[hash_address(const_cast<const void*>(lock)) >> (64 - kHashBits)];
}

template <class Attempt>
void keep_trying(const volatile void* lock, WaitReason reason, const Attempt& attempt) noexcept {
  constexpr int kSpins = 100;
  constexpr int kYields = 10;
  std::atomic<std::uint32_t>& sleepers = sleepers_for(lock);
  // Let the sleepers go first. Otherwise a thread that keeps taking the lock would hold it whenever they poll.
  if (sleepers.load(std::memory_order_relaxed) != 0)
    static_cast<void>(park_until(reason, real_now() + kTimeToStarve, OnStop::kKeepWaiting));
  for (int failures = 0; failures < kSpins + kYields; ++failures) {
    if (attempt() == 0) return;
    failures < kSpins ? cpu_relax() : current_parker().yield();
  }
  ++sleepers;
  for (PollBackoff backoff(reason); attempt() != 0;) static_cast<void>(backoff.wait(kNever, OnStop::kKeepWaiting));
  --sleepers;
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

BOBBIN_UNWINDABLE_HOOK(void, flockfile, FILE* stream) {
  if (Caller().can_park()) {
    keep_trying(stream, WaitReason::kStreamLock, [&] { return libc::ftrylockfile(stream); });
  } else {
    libc::flockfile(stream);
  }
}

int ftrylockfile(FILE* stream) noexcept { return after_failed_attempt(Caller(), libc::ftrylockfile(stream)); }

BOBBIN_UNWINDABLE_HOOK(int, pthread_spin_lock, pthread_spinlock_t* lock) {
  if (!Caller().can_park()) return libc::pthread_spin_lock(lock);
  keep_trying(lock, WaitReason::kSpinLock, [&] { return libc::pthread_spin_trylock(lock); });
  return 0;
}

int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  return after_failed_attempt(Caller(), libc::pthread_spin_trylock(lock));
}

}  // extern "C"
