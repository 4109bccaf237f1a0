// take_any holds one queue's lock at a time. It tries each queue, and then links itself into their lists of takers one
// by one. If an item has arrived at a queue in between, it withdraws and starts over, unless it has been served
// already.

#include <cstdint>
#include <vector>

#include <bobbin/sync/detail/queue_core.hpp>

#include "base/platform_locals.hpp"
#include "sync/queue_waiter.hpp"

namespace bobbin::detail {
namespace {

// Random, because with round-robin a loop that makes several calls could start at the same queue every time.
std::size_t random_below(std::size_t bound) noexcept {
  std::uint64_t& state = platform_locals().random;
  state = (state * 6364136223846793005U) + 1442695040888963407U;  // Knuth's linear congruential generator
  return ((state >> 32U) * bound) >> 32U;
}

QueueCore::Taken try_each(std::span<QueueCore* const> queues) {
  const std::size_t first = random_below(queues.size());
  for (std::size_t step = 0; step < queues.size(); ++step) {
    const std::size_t index = (first + step) % queues.size();
    if (QueueItem* item = queues[index]->take(std::nullopt)) return {.item = item, .index = index};
  }
  return {};
}

}  // namespace

// False if the taker must not park: there is something to take, or this was the last queue that might have had any.
bool QueueCore::try_link_taker(QueueWaiter& taker, WaiterLink& link) noexcept {
  const LockGuard guard(lock_);
  if (!items_.empty() || !putters_.empty()) return false;
  if (is_finished()) return !taker.note_queue_closed();
  link.link(taker, lock_, takers_, QueueEnd::kBack);
  return true;
}

QueueCore::Taken QueueCore::take_any(std::span<QueueCore* const> queues, WaitLimit limit) {
  if (limit) yield_if_slice_is_over();
  for (;;) {
    if (const Taken taken = try_each(queues); taken.item != nullptr || !limit) return taken;

    std::vector<WaiterLink> links(queues.size());
    QueueWaiter self(links);
    std::size_t linked = 0;
    while (linked < queues.size() && queues[linked]->try_link_taker(self, links[linked])) ++linked;
    if (linked < queues.size()) {
      static_cast<void>(self.wait(queues.front(), Deadline::min()));  // only withdraws
    } else if (!in_time(self.wait(queues.front(), *limit))) {
      throw_take_timed_out();
    }

    if (self.outcome == QueueWaiter::Outcome::kClosed) return {};
    if (self.outcome == QueueWaiter::Outcome::kServed) {
      return {.item = self.item, .index = static_cast<std::size_t>(self.claimed_by - links.data())};
    }
  }
}

}  // namespace bobbin::detail
