#include <new>

#include "hooks/libc.hpp"
#include "hooks/locks/word_wait.hpp"
#include "hooks/pin.hpp"

namespace bobbin::detail {
namespace {

/// A pthread_barrier_t as the hooks use it. One that is shared between processes is libc's, which uses only its start.
class [[gnu::may_alias]] HookedBarrier {
 public:
  explicit HookedBarrier(unsigned count) noexcept : count_(count) {}

  [[nodiscard]] static HookedBarrier& at(pthread_barrier_t* barrier) noexcept {
    return *reinterpret_cast<HookedBarrier*>(barrier);
  }

  [[nodiscard]] bool is_foreign() const noexcept { return mark_ != kMark; }
  void unmark() noexcept { mark_ = 0; }

  /// Returns whether the caller was the last of its round. Threads of several rounds may be here at once.
  [[nodiscard]] bool arrive_and_wait(Caller caller) {
    ++inside_;
    const std::uint64_t ticket = arrivals_++;
    const bool is_last = ticket % count_ == count_ - 1;
    const auto round = static_cast<std::uint32_t>(ticket / count_);
    if (is_last) {
      ++rounds_;
      wake_waiters(rounds_);
    }
    for (std::uint32_t done = rounds_.load(); !is_last && static_cast<std::int32_t>(done - round) <= 0;
         done = rounds_.load()) {
      static_cast<void>(await_change(rounds_, done, {caller, WaitReason::kBarrier}));
    }
    if (--inside_ == kBeingDestroyed) wake_waiters(inside_);
    return is_last;
  }

  /// As in glibc, a thread that has passed may destroy it while the others are still leaving.
  void await_departures(Caller caller) {
    for (std::uint32_t seen = inside_ |= kBeingDestroyed; seen != kBeingDestroyed; seen = inside_.load()) {
      static_cast<void>(await_change(inside_, seen, {caller, WaitReason::kBarrier}));
    }
  }

 private:
  static constexpr std::uint64_t kMark = 0x626F'6262'696E'2E62;
  static constexpr std::uint32_t kBeingDestroyed = 1U << 31U;

  std::atomic<std::uint64_t> arrivals_{0};
  Word rounds_{0};  // that are complete
  Word inside_{0};
  std::uint64_t count_;
  std::uint64_t mark_ = kMark;
};

static_assert(sizeof(HookedBarrier) == sizeof(pthread_barrier_t));

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int pthread_barrier_init(pthread_barrier_t* object, const pthread_barrierattr_t* attributes, unsigned count) noexcept {
  int sharing = PTHREAD_PROCESS_PRIVATE;
  if (attributes != nullptr) pthread_barrierattr_getpshared(attributes, &sharing);
  if (sharing == PTHREAD_PROCESS_PRIVATE && count > 0 && count < INT_MAX) {
    new (object) HookedBarrier(count);
    return 0;
  }
  HookedBarrier::at(object).unmark();
  return libc::pthread_barrier_init(object, attributes, count);
}

BOBBIN_UNWINDABLE_HOOK(int, pthread_barrier_wait, pthread_barrier_t* object) {
  HookedBarrier& barrier = HookedBarrier::at(object);
  if (!barrier.is_foreign()) return barrier.arrive_and_wait(Caller()) ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
  const LibcPin pinned(PinReason::kKernelLock);
  return libc::pthread_barrier_wait(object);
}

int pthread_barrier_destroy(pthread_barrier_t* object) noexcept {
  HookedBarrier& barrier = HookedBarrier::at(object);
  if (barrier.is_foreign()) return libc::pthread_barrier_destroy(object);
  barrier.await_departures(Caller());
  return 0;
}

}  // extern "C"
