#include <bit>

#include "hooks/libc.hpp"
#include "hooks/locks/word_wait.hpp"
#include "hooks/pin.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

/// A sem_t, laid out as glibc's is, so that sem_init() and sem_getvalue() need no hook. The value and the number of
/// waiters share 64 bits, so that a post reads the waiters in the same step that adds to the value. After that step the
/// semaphore may be destroyed.
class [[gnu::may_alias]] HookedSemaphore {
 public:
  [[nodiscard]] static HookedSemaphore& at(sem_t* semaphore) noexcept {
    return *reinterpret_cast<HookedSemaphore*>(semaphore);
  }

  [[nodiscard]] bool is_foreign() const noexcept { return process_shared_ != 0; }

  [[nodiscard]] bool is_awaited() const noexcept { return state_.load() >= kOneWaiter; }

  /// Like the next two, it returns 0 or an error number.
  [[nodiscard]] int post() noexcept {
    std::uint64_t seen = state_.load();
    do {
      if (value_of(seen) == SEM_VALUE_MAX) return EOVERFLOW;
    } while (!state_.compare_exchange_weak(seen, seen + 1));
    if (seen >= kOneWaiter) wake_waiters(value(), 1);
    return 0;
  }

  [[nodiscard]] int try_take() noexcept {
    for (std::uint64_t seen = state_.load(); value_of(seen) > 0;) {
      if (state_.compare_exchange_weak(seen, seen - 1)) return 0;
    }
    return EAGAIN;
  }

  [[nodiscard]] int take(WordWait wait) {
    const Waiter waiter(state_);
    while (try_take() != 0) {
      if (const int error = await_change(value(), 0, wait)) return error;
      wait.place = QueueEnd::kFront;
    }
    return 0;
  }

 private:
  static constexpr std::uint64_t kOneWaiter = std::uint64_t{1} << 32U;

  class [[nodiscard]] Waiter : Immovable {  // pthread_cancel() may unwind it
   public:
    explicit Waiter(std::atomic<std::uint64_t>& state) noexcept : state_(state) { state_ += kOneWaiter; }
    ~Waiter() { state_ -= kOneWaiter; }

   private:
    std::atomic<std::uint64_t>& state_;
  };

  static constexpr std::uint32_t value_of(std::uint64_t state) noexcept { return static_cast<std::uint32_t>(state); }
  [[nodiscard]] const Word& value() const noexcept { return *reinterpret_cast<const Word*>(this); }

  std::atomic<std::uint64_t> state_;
  int process_shared_;
};

int wait_for_semaphore(sem_t* object, Caller caller, TimeLimit limit) {
  HookedSemaphore& semaphore = HookedSemaphore::at(object);
  if (semaphore.is_foreign()) {
    const LibcPin pinned(PinReason::kKernelLock);
    return limit.time == nullptr ? libc::sem_wait(object) : libc::sem_clockwait(object, limit.clock, limit.time);
  }
  if (!limit.is_valid()) return as_libc_result<int>(-EINVAL);
  pthread_testcancel();
  // A waiter that this thread has woken is queued behind it on the carrier. Yield, or this thread would always win.
  if (semaphore.is_awaited() && caller.can_park()) current_parker().yield();
  if (semaphore.try_take() == 0) return 0;
  return as_libc_result<int>(
      -semaphore.take({caller, WaitReason::kSemaphore, limit.expiry(), QueueEnd::kBack, OnCancel::kActsHere}));
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int sem_post(sem_t* object) noexcept {
  HookedSemaphore& semaphore = HookedSemaphore::at(object);
  return semaphore.is_foreign() ? libc::sem_post(object) : as_libc_result<int>(-semaphore.post());
}

int sem_trywait(sem_t* object) noexcept {
  HookedSemaphore& semaphore = HookedSemaphore::at(object);
  const auto error = semaphore.is_foreign() ? static_cast<int>(-outcome_of([&] { return libc::sem_trywait(object); }))
                                            : semaphore.try_take();
  return as_libc_result<int>(-after_failed_attempt(Caller(), error));
}

int sem_wait(sem_t* semaphore) { return wait_for_semaphore(semaphore, Caller(), {}); }

int sem_timedwait(sem_t* semaphore, const timespec* until) {
  return wait_for_semaphore(semaphore, Caller(), {CLOCK_REALTIME, until});
}

int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* until) {
  return wait_for_semaphore(semaphore, Caller(), {clock, until});
}

}  // extern "C"
