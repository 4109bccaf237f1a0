#include "vthread/scheduler/run_queue.hpp"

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

// By Little's law, the wait is the length of the queue over the rate at which threads leave it.
bool RunQueue::has_backlog(Deadline time) noexcept {
  const std::chrono::nanoseconds elapsed = time - sampled_at_.load(std::memory_order_relaxed);
  if (elapsed < kStealDelay) return had_backlog_.load(std::memory_order_relaxed);
  sampled_at_.store(time, std::memory_order_relaxed);
  const std::uint32_t now_popped = pops();
  const std::uint32_t popped = now_popped - sampled_pops_.exchange(now_popped, std::memory_order_relaxed);
  const bool is_recent = elapsed < kLongestSearchBackoff * 4;  // an older sample says nothing about the present rate
  const bool is_long = is_recent && elapsed * static_cast<long>(size()) >= kStealDelay * long{popped};
  had_backlog_.store(is_long, std::memory_order_relaxed);
  return is_long;
}

}  // namespace bobbin::detail
