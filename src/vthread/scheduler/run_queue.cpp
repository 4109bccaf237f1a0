#include "vthread/scheduler/run_queue.hpp"

#include <algorithm>

#include "vthread/scheduler/tuning.hpp"

namespace bobbin::detail {

bool RunQueue::try_remove(ThreadControl& thread) noexcept {
  const LockGuard guard(lock_);
  if (thread.queue.load(std::memory_order_relaxed) != this) return false;
  if (const InRunQueue* sibling = List::next(thread)) {
    static_cast<const ThreadControl*>(sibling)->prefetch();  // it is often joined next
  }
  unlink(thread);
  pops_.store(pops() + 1, std::memory_order_relaxed);
  return true;
}

bool RunQueue::take_from(RunQueue& other, std::size_t count) noexcept {
  List taken;
  {
    const LockGuard guard(other.lock_);
    for (; count > 0 && other.size() > 0; --count) taken.push_back(*other.unlink_next());
  }
  if (taken.empty()) return false;
  const LockGuard guard(lock_);
  while (InRunQueue* thread = taken.pop_front()) link(static_cast<ThreadControl&>(*thread));
  return true;
}

RunQueue::Waiting RunQueue::waiting() const noexcept {
  const LockGuard guard(lock_);
  std::uint32_t age = 0;
  for (const ThreadControl* first : {front_of(ready_), front_of(unstarted_)}) {
    if (first != nullptr) age = std::max(age, next_ticket_ - first->ticket);
  }
  return {.count = static_cast<long>(size()), .oldest_ticket = next_ticket_ - age, .has_begun = !ready_.empty()};
}

// By Little's law, the mean wait is the length of the queue over the rate at which threads leave it. The mean says
// nothing of a tree of threads, whose joins take the newest from the queue while the roots of its largest parts stay.
// A thread that has begun may run many times for one move, but a new one may end at once, and then gains nothing.
bool RunQueue::has_backlog(Deadline time) noexcept {
  const std::chrono::nanoseconds elapsed = time - sampled_at_.load(std::memory_order_relaxed);
  if (elapsed < kStealDelay) return had_backlog_.load(std::memory_order_relaxed);
  sampled_at_.store(time, std::memory_order_relaxed);
  const std::uint32_t now_popped = pops();
  const long popped = now_popped - sampled_pops_.exchange(now_popped, std::memory_order_relaxed);
  const auto [count, oldest_ticket, has_begun] = waiting();
  const bool is_oldest_left = sampled_ticket_.exchange(oldest_ticket, std::memory_order_relaxed) == oldest_ticket;
  const bool is_recent = elapsed < kLongestSearchBackoff * 4;  // an older sample says nothing about the present rate
  const std::chrono::nanoseconds cost = kStealDelay + (has_begun ? 0 : count) * kCostToMoveNewThread;
  const bool is_long = is_recent && (is_oldest_left || elapsed * count >= cost * popped);
  had_backlog_.store(is_long, std::memory_order_relaxed);
  return is_long;
}

}  // namespace bobbin::detail
