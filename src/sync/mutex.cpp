// A barging lock over the wait queues. An unlock frees the lock and wakes one waiter to compete for it, and wakes no
// other until that one has tried. A waiter that starves asks, through its token, to be made the owner instead.
// Handing over at every unlock was rejected: it makes each section wait for a switch, so queues never drain.

#include <bobbin/sync/mutex.hpp>
#include <bobbin/task/this_thread.hpp>

#include "base/failure.hpp"
#include "park/wait_queue.hpp"
#include "sync/contention.hpp"

namespace bobbin {
namespace {

using detail::OnStop;
using detail::WaitQueue;
using detail::WaitReason;

// The word is the owner's id above two flags:
//   kQueued  set by a thread as it queues, which it does only while the lock is held; cleared when the queue empties
//   kWaking  set by the unlock that wakes a waiter; cleared by that waiter, as it takes the lock or queues again
// While the lock is held, flags change only under the queue's lock. Invariant: if the lock is free and threads are
// queued, a woken one is on its way. Taking the lock is an acquire and freeing it a release; flags carry no data.
constexpr std::uint64_t kQueued = 1;
constexpr std::uint64_t kWaking = 2;
constexpr std::uint64_t kFlags = kQueued | kWaking;
constexpr unsigned kOwnerShift = 2;

// A waiter's token is its owner bits, perhaps with kStarving. Its waker replaces that with kTryAgain or kHandedOver.
constexpr std::uintptr_t kStarving = 1;
constexpr std::uintptr_t kTryAgain = 2;
constexpr std::uintptr_t kHandedOver = 3;

std::uint64_t caller_bits() noexcept { return detail::current_context().id << kOwnerShift; }

constexpr std::uint64_t owner_bits(std::uint64_t word) noexcept { return word & ~kFlags; }

bool try_take(std::atomic<std::uint64_t>& word, std::uint64_t owner, std::uint64_t flags_to_clear = 0) noexcept {
  for (std::uint64_t seen = word.load(std::memory_order_relaxed); owner_bits(seen) == 0;) {
    if (word.compare_exchange_weak(seen, (seen & ~flags_to_clear) | owner, std::memory_order_acquire,
                                   std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

// Returns whether it took the lock. One atomic step, so that an unlock cannot come in between and miss kQueued.
bool take_or_mark_queued(std::atomic<std::uint64_t>& word, std::uint64_t owner, std::uint64_t flags_to_clear) noexcept {
  for (std::uint64_t seen = word.load(std::memory_order_relaxed);;) {
    const bool is_free = owner_bits(seen) == 0;
    if (word.compare_exchange_weak(seen, (seen & ~flags_to_clear) | (is_free ? owner : kQueued),
                                   std::memory_order_acquire, std::memory_order_relaxed)) {
      return is_free;
    }
  }
}

}  // namespace

bool Mutex::try_lock() noexcept { return try_take(word_, caller_bits()); }

void Mutex::lock() {
  detail::yield_if_slice_is_over();
  if (try_lock()) [[likely]]
    return;
  lock_contended({.reason = WaitReason::kMutex, .object = this, .on_stop = OnStop::kKeepWaiting});
}

void Mutex::lock_interruptibly() {
  this_thread::throw_if_stop_requested();
  static_cast<void>(try_lock_until(kNever));
}

bool Mutex::try_lock_until(AnyDeadline deadline) {
  detail::yield_if_slice_is_over();
  return try_lock() || lock_contended({.reason = WaitReason::kMutex, .object = this, .deadline = deadline});
}

bool Mutex::lock_contended(const detail::Wait& wait) {
  const std::uint64_t self = caller_bits();
  if (owner_bits(word_.load(std::memory_order_relaxed)) == self) detail::throw_relocked("Mutex");

  detail::Contention contention;
  std::uint64_t waking = 0;  // kWaking while this thread is the one that has to clear it
  bool taken = false;
  const auto must_wait = [&](WaitQueue&) {
    taken = take_or_mark_queued(word_, self, contention.goes_first() ? kWaking : waking);
    return !taken;
  };
  const auto on_withdraw = [&](WaitQueue& queue) {
    if (queue.empty()) word_.fetch_and(~kQueued, std::memory_order_relaxed);
  };

  for (;;) {
    // Do not spin if threads are queued already, unless this is the one that was woken.
    while ((waking != 0 || (word_.load(std::memory_order_relaxed) & kQueued) == 0) && contention.spin()) {
      if (try_take(word_, self, waking)) return true;
    }
    detail::QueueTicket ticket{.token = self, .end = contention.queue_end()};
    if (contention.starves_on_parking()) ticket.token |= kStarving;
    if (!in_time(wait_in_queue(wait, ticket, must_wait, on_withdraw))) return try_take(word_, self);
    if (taken || ticket.token == kHandedOver) return true;
    waking = ticket.token == kTryAgain ? kWaking : 0;
    if (try_take(word_, self, waking)) return true;
  }
}

void Mutex::unlock() noexcept {
  std::uint64_t seen = word_.load(std::memory_order_relaxed);
  if (owner_bits(seen) != caller_bits()) detail::panic("a thread unlocked a Mutex that it does not hold");
  while ((seen & kFlags) != kQueued) [[likely]] {
    if (word_.compare_exchange_weak(seen, seen & kFlags, std::memory_order_release, std::memory_order_relaxed)) return;
  }
  unlock_contended();
}

[[gnu::noinline]] void Mutex::unlock_contended() noexcept {
  WaitQueue queue(this);
  std::uint64_t next = 0;
  if (!queue.empty()) {
    const std::uintptr_t request = queue.front()->token;
    const bool starving = (request & kStarving) != 0;
    queue.wake_front(starving ? kHandedOver : kTryAgain);
    next = (starving ? owner_bits(request) : kWaking) | (queue.empty() ? 0 : kQueued);
  }
  // With both locks held, nobody else writes the word. This is the last use of the object.
  word_.store(next, std::memory_order_release);
}

std::uint64_t Mutex::owner() const noexcept { return word_.load(std::memory_order_relaxed) >> kOwnerShift; }

}  // namespace bobbin
