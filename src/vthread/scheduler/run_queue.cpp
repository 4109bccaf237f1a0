#include "vthread/scheduler/run_queue.hpp"

#include "vthread/scheduler/tuning.hpp"

namespace bobbin::detail {

bool RunQueue::try_remove(ThreadControl& thread) noexcept {
  const LockGuard guard(lock_);
  if (thread.queue.load(std::memory_order_relaxed) != this || thread.has_yielded) return false;
  if (const InRunQueue* sibling = List::next(thread)) {
    static_cast<const ThreadControl*>(sibling)->prefetch();  // it is often joined next
  }
  if (&thread != front_of(list_of(thread))) ++overtakes_;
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

RunQueue::Reading RunQueue::read() const noexcept {
  const LockGuard guard(lock_);
  return {.size = static_cast<long>(size()), .advances = pops() - overtakes_, .has_begun = !ready_.empty()};
}

// By Little's law, the wait is the length of the queue over the rate at which it advances. A thread that is joined from
// behind others does not advance it: in a tree of threads the leaves come and go, while the largest parts wait.
// A thread that has begun may run many times for one move, but a new one may end at once, and then gains nothing.
bool RunQueue::has_backlog(Deadline time) noexcept {
  const std::chrono::nanoseconds elapsed = time - sampled_at_.load(std::memory_order_relaxed);
  if (elapsed < kStealDelay) return had_backlog_.load(std::memory_order_relaxed);
  sampled_at_.store(time, std::memory_order_relaxed);
  const Reading queue = read();
  const long advanced = queue.advances - sampled_advances_.exchange(queue.advances, std::memory_order_relaxed);
  const std::chrono::nanoseconds cost = kStealDelay + ((queue.has_begun ? 0 : queue.size) * kCostToMoveNewThread);
  const bool is_recent = elapsed < kLongestSearchBackoff * 4;  // an older sample says nothing about the present rate
  const bool is_long = is_recent && elapsed * queue.size >= cost * advanced;
  had_backlog_.store(is_long, std::memory_order_relaxed);
  return is_long;
}

}  // namespace bobbin::detail
