// Readers and writers wait in one queue. A reader never passes a queued thread, and the readers at the front are handed
// the lock together. Writers barge, and are handed the lock once they starve, as in Mutex.

#include <bobbin/sync/shared_mutex.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/failure.hpp"
#include "park/wait_queue.hpp"
#include "sync/contention.hpp"

namespace bobbin {
namespace {

using detail::OnStop;
using detail::WaitQueue;
using detail::WaitReason;
using Word = std::atomic<std::uint64_t>;

// Above two flags, the word holds the writer's id if kWriter is set, and otherwise the number of readers. kContended
// changes only under the queue's lock. Invariant: if the lock is free and threads are queued, a woken writer is on its
// way. Taking a hold is an acquire and giving one up a release.
constexpr std::uint64_t kContended = 1;
constexpr std::uint64_t kWriter = 2;
constexpr unsigned kHolderShift = 2;
constexpr std::uint64_t kOneReader = std::uint64_t{1} << kHolderShift;

// A waiter's token is the hold that it wants, for a writer perhaps with kWriterStarves. Its waker replaces that with
// kCompeteAgain or kHoldGiven.
constexpr std::uintptr_t kWriterStarves = 1;
constexpr std::uintptr_t kCompeteAgain = 0;
constexpr std::uintptr_t kHoldGiven = 1;

std::uint64_t caller_as_writer() noexcept { return (detail::current_context().id << kHolderShift) | kWriter; }

constexpr std::uint64_t holds(std::uint64_t word) noexcept { return word & ~kContended; }

// What the front of the queue gets, given the holds that remain.
struct Admission {
  std::uint64_t added_holds = 0;
  std::size_t woken = 0;
  bool leaves_waiters = false;
};

Admission plan_admission(const WaitQueue& queue, std::uint64_t held) noexcept {
  Admission plan;
  if (queue.empty()) return plan;
  for (const detail::WaitNode& waiter : queue.front()->waiters) {
    const bool reads = waiter.token == kOneReader;
    const bool fits = reads ? (held & kWriter) == 0 : held == 0;
    if (!fits) {
      plan.leaves_waiters = true;
      break;
    }
    ++plan.woken;
    held += holds(waiter.token);
    if (reads || (waiter.token & kWriterStarves) != 0) plan.added_holds += holds(waiter.token);
  }
  return plan;
}

// Gives up `released`, which may be no hold at all, and lets in whoever then fits.
void release_and_admit(Word& word, WaitQueue& queue, std::uint64_t released) noexcept {
  Admission plan;
  std::uint64_t seen = word.load(std::memory_order_relaxed);
  std::uint64_t next = 0;
  do {
    const std::uint64_t held = holds(seen) - released;
    plan = plan_admission(queue, held);
    next = (held + plan.added_holds) | (plan.leaves_waiters ? kContended : 0);
    // Acquire on behalf of those who are handed the lock: their signal passes it on.
  } while (!word.compare_exchange_weak(seen, next, std::memory_order_acq_rel, std::memory_order_relaxed));
  for (; plan.woken > 0; --plan.woken) queue.wake_front(plan.added_holds != 0 ? kHoldGiven : kCompeteAgain);
}

// Either adds the hold `wanted` or sets kContended. Returns whether the caller has to wait.
bool enter_or_mark_queued(Word& word, std::uint64_t wanted, bool is_first) noexcept {
  for (std::uint64_t seen = word.load(std::memory_order_relaxed);;) {
    const bool fits = wanted == kOneReader ? (seen & kWriter) == 0 && is_first : holds(seen) == 0;
    if (word.compare_exchange_weak(seen, fits ? seen + wanted : seen | kContended, std::memory_order_acquire,
                                   std::memory_order_relaxed)) {
      return !fits;
    }
  }
}

bool wait_for_hold(Word& word, std::uint64_t wanted, const detail::Wait& wait, detail::FunctionRef<bool()> try_enter) {
  if (holds(word.load(std::memory_order_relaxed)) == caller_as_writer()) detail::throw_relocked("SharedMutex");
  detail::Contention contention;
  bool entered = false;
  const auto must_wait = [&](WaitQueue& queue) {
    entered = !enter_or_mark_queued(word, wanted, queue.empty() || contention.goes_first());
    return !entered;
  };
  const auto on_withdraw = [&](WaitQueue& queue) { release_and_admit(word, queue, 0); };

  for (;;) {
    while ((word.load(std::memory_order_relaxed) & kContended) == 0 && contention.spin()) {
      if (try_enter()) return true;
    }
    detail::QueueTicket ticket{.token = wanted, .end = contention.queue_end()};
    if (contention.starves_on_parking() && wanted != kOneReader) ticket.token |= kWriterStarves;
    if (!in_time(wait_in_queue(wait, ticket, must_wait, on_withdraw))) return try_enter();
    if (entered || ticket.token == kHoldGiven || try_enter()) return true;
  }
}

}  // namespace

bool SharedMutex::try_lock() noexcept {
  const std::uint64_t self = caller_as_writer();
  for (std::uint64_t seen = word_.load(std::memory_order_relaxed); holds(seen) == 0;) {
    if (word_.compare_exchange_weak(seen, seen | self, std::memory_order_acquire, std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

bool SharedMutex::try_lock_shared() noexcept {
  for (std::uint64_t seen = word_.load(std::memory_order_relaxed); (seen & (kWriter | kContended)) == 0;) {
    if (word_.compare_exchange_weak(seen, seen + kOneReader, std::memory_order_acquire, std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

bool SharedMutex::lock_within(const detail::Wait& wait) {
  detail::yield_if_slice_is_over();
  return try_lock() || wait_for_hold(word_, caller_as_writer(), wait, [this] { return try_lock(); });
}

bool SharedMutex::lock_shared_within(const detail::Wait& wait) {
  detail::yield_if_slice_is_over();
  return try_lock_shared() || wait_for_hold(word_, kOneReader, wait, [this] { return try_lock_shared(); });
}

void SharedMutex::lock() {
  lock_within({.reason = WaitReason::kSharedMutex, .object = this, .on_stop = OnStop::kKeepWaiting});
}

void SharedMutex::lock_shared() {
  lock_shared_within({.reason = WaitReason::kSharedMutex, .object = this, .on_stop = OnStop::kKeepWaiting});
}

bool SharedMutex::try_lock_until(AnyDeadline deadline) {
  return lock_within({.reason = WaitReason::kSharedMutex, .object = this, .deadline = deadline});
}

bool SharedMutex::try_lock_shared_until(AnyDeadline deadline) {
  return lock_shared_within({.reason = WaitReason::kSharedMutex, .object = this, .deadline = deadline});
}

void SharedMutex::lock_interruptibly() {
  this_thread::throw_if_stop_requested();
  static_cast<void>(try_lock_until(kNever));
}

void SharedMutex::lock_shared_interruptibly() {
  this_thread::throw_if_stop_requested();
  static_cast<void>(try_lock_shared_until(kNever));
}

void SharedMutex::unlock() noexcept {
  const std::uint64_t self = caller_as_writer();
  std::uint64_t seen = self;
  if (word_.compare_exchange_strong(seen, 0, std::memory_order_release, std::memory_order_relaxed)) return;
  if (holds(seen) != self) detail::panic("a thread unlocked a SharedMutex that it does not hold");
  WaitQueue queue(this);
  release_and_admit(word_, queue, self);
}

void SharedMutex::unlock_shared() noexcept {
  for (std::uint64_t seen = word_.load(std::memory_order_relaxed); seen != (kOneReader | kContended);) {
    if ((seen & kWriter) != 0 || holds(seen) == 0) {
      detail::panic("a thread called unlock_shared on a SharedMutex that no reader holds");
    }
    if (word_.compare_exchange_weak(seen, seen - kOneReader, std::memory_order_release, std::memory_order_relaxed)) {
      return;
    }
  }
  WaitQueue queue(this);
  release_and_admit(word_, queue, kOneReader);
}

std::uint64_t SharedMutex::owner() const noexcept {
  const std::uint64_t seen = word_.load(std::memory_order_relaxed);
  return (seen & kWriter) != 0 ? seen >> kHolderShift : 0;
}

}  // namespace bobbin
