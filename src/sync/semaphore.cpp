#include <stdexcept>

#include <bobbin/sync/semaphore.hpp>

#include "park/wait_queue.hpp"
#include "sync/checked_count.hpp"

namespace bobbin {
namespace {

using detail::WaitQueue;

// The word is the number of free permits, and this bit while threads may be waiting. With the bit set, the word changes
// only under the queue's lock. Adding permits is a release and taking them an acquire.
constexpr std::uint64_t kHasWaiters = std::uint64_t{1} << 63U;

// Keeps everybody else off the word until end_locked_change(). Returns the free permits.
std::uint64_t begin_locked_change(std::atomic<std::uint64_t>& word) noexcept {
  return word.fetch_or(kHasWaiters, std::memory_order_acquire) & ~kHasWaiters;
}

void end_locked_change(std::atomic<std::uint64_t>& word, std::uint64_t free, bool has_waiters) noexcept {
  word.store(free | (has_waiters ? kHasWaiters : 0), std::memory_order_release);
}

// A waiter's token is the number that it needs, and it keeps that token if it gets them. Returns what is left.
std::uint64_t serve_waiters(WaitQueue& queue, std::uint64_t free) noexcept {
  while (!queue.empty() && queue.front()->token <= free) {
    free -= queue.front()->token;
    queue.wake_front(queue.front()->token);
  }
  return free;
}

std::uint64_t checked_request(std::ptrdiff_t permits) {
  return detail::checked_count(permits, "the permits to acquire");
}

}  // namespace

Semaphore::Semaphore(std::ptrdiff_t permits) : word_(detail::checked_count(permits, "a Semaphore's permits")) {}

bool Semaphore::try_take(std::uint64_t permits) noexcept {
  for (std::uint64_t seen = word_.load(std::memory_order_relaxed); seen >= permits && seen < kHasWaiters;) {
    if (word_.compare_exchange_weak(seen, seen - permits, std::memory_order_acquire, std::memory_order_relaxed)) {
      return true;
    }
  }
  return permits == 0;
}

bool Semaphore::try_acquire(std::ptrdiff_t permits) { return try_take(checked_request(permits)); }

bool Semaphore::try_acquire_until(std::ptrdiff_t permits, AnyDeadline deadline) {
  const std::uint64_t needed = checked_request(permits);
  detail::yield_if_slice_is_over();
  const auto must_wait = [&](WaitQueue& queue) {
    const std::uint64_t free = serve_waiters(queue, begin_locked_change(word_));
    const bool waits = !queue.empty() || free < needed;
    end_locked_change(word_, waits ? free : free - needed, waits);
    return waits;
  };
  // The waiters behind this one may need fewer permits, and so be able to go on now.
  const auto on_withdraw = [this](WaitQueue& queue) {
    const std::uint64_t free = serve_waiters(queue, begin_locked_change(word_));
    end_locked_change(word_, free, !queue.empty());
  };
  while (!try_take(needed)) {
    const detail::Wait wait{.reason = detail::WaitReason::kSemaphore, .object = this, .deadline = deadline};
    detail::QueueTicket ticket{.token = needed};
    if (!in_time(wait_in_queue(wait, ticket, must_wait, on_withdraw))) return false;
    if (ticket.token == needed) break;
  }
  return true;
}

void Semaphore::release(std::ptrdiff_t permits) {
  const std::uint64_t added = detail::checked_count(permits, "the permits to release");
  for (;;) {
    std::uint64_t seen = word_.load(std::memory_order_relaxed);
    const std::uint64_t sum = (seen & ~kHasWaiters) + added;
    if (sum > static_cast<std::uint64_t>(max())) {
      throw std::invalid_argument("the release would raise a Semaphore's permits above Semaphore::max()");
    }
    if (seen < kHasWaiters) {
      if (word_.compare_exchange_weak(seen, sum, std::memory_order_release, std::memory_order_relaxed)) return;
    } else if (WaitQueue queue(this); word_.load(std::memory_order_relaxed) == seen) {
      const std::uint64_t free = serve_waiters(queue, sum);
      end_locked_change(word_, free, !queue.empty());
      return;
    }
  }
}

std::ptrdiff_t Semaphore::available() const noexcept {
  return static_cast<std::ptrdiff_t>(word_.load(std::memory_order_relaxed) & ~kHasWaiters);
}

}  // namespace bobbin
