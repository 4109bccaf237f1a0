// A waiter reads a sequence number while it holds the mutex, and waits for that to move. As in glibc, destroying a
// condition variable waits for the threads that it has woken to leave it.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include "hooks/libc.hpp"
#include "hooks/locks/mutex.hpp"
#include "hooks/pin.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kConditionWords = sizeof(pthread_cond_t) / sizeof(Word);

/// The word that pthread_cond_init() sets. Releases of glibc differ, and a program may run with a later one than it was
/// built with.
[[gnu::noinline]] std::size_t find_flags_word() noexcept {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_t probe;
  pthread_cond_init(&probe, &attributes);
  const auto words = std::bit_cast<std::array<std::uint32_t, kConditionWords>>(probe);
  return static_cast<std::size_t>(std::ranges::max_element(words) - words.begin());
}

/// A pthread_cond_t as the hooks use it. Only the flags are glibc's.
struct [[gnu::may_alias]] HookedCondition {
  static constexpr unsigned kProcessShared = 1;
  static constexpr unsigned kMonotonic = 2;
  static constexpr std::uint32_t kBeingDestroyed = 1U << 31U;
  static constexpr std::size_t kOwnWords = 2;

  [[nodiscard]] static HookedCondition& at(pthread_cond_t* condition) noexcept {
    return *reinterpret_cast<HookedCondition*>(condition);
  }

  [[nodiscard]] std::uint32_t flags() const noexcept {
    static constinit std::atomic<std::size_t> known{0};
    if (known.load(std::memory_order_relaxed) == 0) known.store(find_flags_word(), std::memory_order_relaxed);
    return rest[known.load(std::memory_order_relaxed) - kOwnWords].load(std::memory_order_relaxed);
  }

  [[nodiscard]] bool is_foreign() const noexcept { return (flags() & kProcessShared) != 0; }
  [[nodiscard]] clockid_t clock() const noexcept {
    return (flags() & kMonotonic) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
  }

  int notify(int count) noexcept {
    if (waiters.load() == 0) return 0;
    ++sequence;
    wake_waiters(sequence, count);
    return 0;
  }

  void leave() noexcept {
    static_cast<void>(sequence.load());  // orders a notifier's use of the object before its destruction
    if (--waiters == kBeingDestroyed) wake_waiters(waiters);
  }

  Word sequence;
  Word waiters;
  std::array<Word, kConditionWords - kOwnWords> rest;
};

/// If pthread_cancel() unwinds a waiter, this locks the mutex again, and passes on a signal that it may have consumed.
class [[nodiscard]] CancellationCleanup : Immovable {
 public:
  CancellationCleanup(HookedCondition& condition, pthread_mutex_t* mutex, Caller caller) noexcept
      : condition_(&condition), mutex_(mutex), caller_(caller) {}

  ~CancellationCleanup() {
    if (condition_ == nullptr) return;
    condition_->notify(1);
    condition_->leave();
    lock_mutex(mutex_, caller_);
  }

  void dismiss() noexcept { condition_ = nullptr; }

 private:
  HookedCondition* condition_;
  pthread_mutex_t* mutex_;
  Caller caller_;
};

int wait_on_foreign(pthread_cond_t* condition, pthread_mutex_t* mutex, Caller caller, TimeLimit limit) {
  if (HookedMutex::at(mutex).is_foreign()) {
    return with_kernel_id([&] {
      if (limit.time == nullptr) return libc::pthread_cond_wait(condition, mutex);
      return libc::pthread_cond_clockwait(condition, mutex, limit.clock, limit.time);
    });
  }
  // libc cannot unlock a hooked mutex, so this sleeps for 1 ms and returns. POSIX allows such a spurious wake-up.
  if (const int error = pthread_mutex_unlock(mutex)) return error;
  const Word never_changes{0};
  static_cast<void>(
      await_change(never_changes, 0, {caller, WaitReason::kCondition, Expiry::after(std::chrono::milliseconds(1))}));
  lock_mutex(mutex, caller);
  return limit.expiry().has_passed() ? ETIMEDOUT : 0;
}

int wait_on(pthread_cond_t* object, pthread_mutex_t* mutex, Caller caller, TimeLimit limit) {
  if (!limit.is_valid()) return EINVAL;
  HookedCondition& condition = HookedCondition::at(object);
  if (condition.is_foreign()) return wait_on_foreign(object, mutex, caller, limit);

  const WordWait wait{caller, WaitReason::kCondition, limit.expiry(), QueueEnd::kBack, OnCancel::kActsHere};
  ++condition.waiters;
  const std::uint32_t seen = condition.sequence.load();
  if (const int error = pthread_mutex_unlock(mutex)) {
    condition.leave();
    return error;
  }
  CancellationCleanup cleanup(condition, mutex, caller);
  int result = EINTR;
  while (result == EINTR) result = await_change(condition.sequence, seen, wait);
  cleanup.dismiss();
  condition.leave();
  const int error = lock_mutex(mutex, caller);
  return error != 0 ? error : result;
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait_on(condition, mutex, Caller(), {});
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* until) {
  return wait_on(condition, mutex, Caller(), {HookedCondition::at(condition).clock(), until});
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* until) {
  return wait_on(condition, mutex, Caller(), {clock, until});
}

int pthread_cond_signal(pthread_cond_t* object) noexcept {
  HookedCondition& condition = HookedCondition::at(object);
  return condition.is_foreign() ? libc::pthread_cond_signal(object) : condition.notify(1);
}

int pthread_cond_broadcast(pthread_cond_t* object) noexcept {
  HookedCondition& condition = HookedCondition::at(object);
  return condition.is_foreign() ? libc::pthread_cond_broadcast(object) : condition.notify(INT_MAX);
}

int pthread_cond_destroy(pthread_cond_t* object) noexcept {
  HookedCondition& condition = HookedCondition::at(object);
  if (condition.is_foreign()) return libc::pthread_cond_destroy(object);
  std::uint32_t seen = condition.waiters |= HookedCondition::kBeingDestroyed;
  for (; seen != HookedCondition::kBeingDestroyed; seen = condition.waiters.load()) {
    static_cast<void>(await_change(condition.waiters, seen, {Caller(), WaitReason::kCondition}));
  }
  return 0;
}

}  // extern "C"
