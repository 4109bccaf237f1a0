#include <stdexcept>

#include <bobbin/sync/semaphore.hpp>

#include "park/wait_queue.hpp"
#include "sync/checked_count.hpp"

namespace bobbin {
namespace {

// The word is either a number of permits, or kExhausted: none, and threads may be waiting. It enters and leaves
// kExhausted only under the queue's lock. Adding permits is a release and taking one an acquire.
constexpr std::uint64_t kExhausted = UINT64_MAX;

constexpr std::uintptr_t kGranted = 1;

}  // namespace

Semaphore::Semaphore(std::ptrdiff_t permits) : word_(detail::checked_count(permits, "a Semaphore's permits")) {}

bool Semaphore::try_acquire() noexcept {
  for (std::uint64_t seen = word_.load(std::memory_order_relaxed); seen != 0 && seen != kExhausted;) {
    if (word_.compare_exchange_weak(seen, seen - 1, std::memory_order_acquire, std::memory_order_relaxed)) return true;
  }
  return false;
}

bool Semaphore::try_acquire_until(AnyDeadline deadline) {
  detail::yield_if_slice_is_over();
  const auto must_wait = [this](detail::WaitQueue&) {
    std::uint64_t seen = 0;
    return word_.compare_exchange_strong(seen, kExhausted, std::memory_order_relaxed) || seen == kExhausted;
  };
  // A kExhausted that outlasts the last waiter costs the next release one look at the queue.
  const auto on_withdraw = [](detail::WaitQueue&) {};
  while (!try_acquire()) {
    const detail::Wait wait{.reason = detail::WaitReason::kSemaphore, .object = this, .deadline = deadline};
    detail::QueueTicket ticket;
    if (!in_time(wait_in_queue(wait, ticket, must_wait, on_withdraw))) return false;
    if (ticket.token == kGranted) break;
  }
  return true;
}

void Semaphore::release(std::ptrdiff_t permits) {
  const std::uint64_t added = detail::checked_count(permits, "the permits to release");
  for (;;) {
    std::uint64_t seen = word_.load(std::memory_order_relaxed);
    if (seen == kExhausted) {
      if (try_hand_over(added)) return;
    } else if (seen + added > static_cast<std::uint64_t>(max())) {
      throw std::invalid_argument("the release would raise a Semaphore's permits above Semaphore::max()");
    } else if (word_.compare_exchange_weak(seen, seen + added, std::memory_order_release, std::memory_order_relaxed)) {
      return;
    }
  }
}

bool Semaphore::try_hand_over(std::uint64_t permits) noexcept {
  detail::WaitQueue queue(this);
  if (word_.load(std::memory_order_relaxed) != kExhausted) return false;
  for (; permits > 0 && !queue.empty(); --permits) queue.wake_front(kGranted);
  if (queue.empty()) word_.store(permits, std::memory_order_release);
  return true;
}

std::ptrdiff_t Semaphore::available() const noexcept {
  const std::uint64_t seen = word_.load(std::memory_order_relaxed);
  return seen == kExhausted ? 0 : static_cast<std::ptrdiff_t>(seen);
}

}  // namespace bobbin
