#include "offload/blocking_pool.hpp"

#include <algorithm>

#include "base/caught_failure.hpp"
#include "base/fork_guard.hpp"
#include "base/helper_thread.hpp"
#include "base/platform_thread.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

// A follow-up runs the stages of a future, which may wait for anything, another timeout included. So the timeout pool's
// limit rises at once, to prevent a deadlock. It then rises ever more slowly, so that a flood of slow stages leaves
// threads for the rest of the process.
constinit BlockingPool lookups("bobbin-lookup", {64, {.step = 8, .interval = 1s}});
constinit BlockingPool timeouts("bobbin-timeout", {64, {.step = 32, .interval = 1ms, .slows_down = true}});
constinit thread_local const BlockingPool* served_pool = nullptr;

Deadline grow_stalled_pools() noexcept { return std::min(lookups.grow_if_stalled(), timeouts.grow_if_stalled()); }

}  // namespace

struct BlockingPool::IdleThread : IdleWorker {
  Work* work = nullptr;
};

void BlockingPool::post(Work& work) {
  throw_if_forked_child();
  const LockGuard guard(lock_);
  if (is_thread_waking_ || !try_wake_thread(work)) queue_.push_back(work);
}

bool BlockingPool::try_queue(Work& work) noexcept {
  const LockGuard guard(lock_);
  note_backlog();
  if (has_backlog_.load()) queue_.push_back(work);
  return has_backlog_.load();
}

bool BlockingPool::try_wake_thread(Work& work) {
  if (auto* idle = idle_.claim<IdleThread>()) {
    idle->work = &work;
    idle->wake();
  } else if (threads_ >= limit_.value()) {
    note_backlog();
    return false;
  } else {
    try {
      // Under the lock, so that nobody queues behind a thread that then fails to start.
      start_platform_thread(thread_name_, [this, &work] { serve(work); }).detach();
      ++threads_;
    } catch (const std::exception&) {
      if (threads_ == 0) throw;
      note_backlog();
      return false;
    }
  }
  is_thread_waking_ = true;
  return true;
}

void BlockingPool::wake_thread_for_next() noexcept {
  Work* next = queue_.pop_front();
  try {
    if (next == nullptr || try_wake_thread(*next)) return;
  } catch (const std::exception&) {
    // grow_if_stalled() tries again.
  }
  queue_.push_front(*next);
}

void BlockingPool::note_backlog() noexcept {
  if (has_backlog_.load()) return;
  try {
    add_helper_callback(grow_stalled_pools);
  } catch (const std::exception&) {
    return;  // no thread can be started, not even the helper
  }
  has_backlog_.store(true);
  wake_helper();
}

Deadline BlockingPool::grow_if_stalled() noexcept {
  if (!has_backlog_.load()) return kNever;
  const LockGuard guard(lock_);
  const Deadline time = real_now();
  if (queue_.empty()) {
    has_backlog_.store(false);
    limit_.relax(threads_);
    return kNever;
  }
  const bool is_at_limit = threads_ >= limit_.value();
  const Deadline next = is_at_limit ? limit_.raise_if_stalled(finished_, time) : time + 10ms;
  if (!is_thread_waking_) wake_thread_for_next();
  return next;
}

bool BlockingPool::includes_caller() const noexcept { return served_pool == this; }

void BlockingPool::serve(Work& first) noexcept {
  served_pool = this;
  {
    const LockGuard guard(lock_);
    is_thread_waking_ = false;
    wake_thread_for_next();
  }
  for (Work* work = &first; work != nullptr; work = await_work()) work->run();
}

Work* BlockingPool::await_work() noexcept {
  IdleThread self;
  {
    const LockGuard guard(lock_);
    ++finished_;
    if (Work* queued = queue_.pop_front()) return queued;
    idle_.add(self);
  }
  // In real time, so that a ManualClock neither counts the thread's timer nor keeps the thread alive.
  const Wait wait{.reason = WaitReason::kTask,
                  .object = this,
                  .deadline = deadline_after(is_thread_exiting() ? Duration() : keep_alive_, real_now()),
                  .clock = WaitClock::kReal,
                  .may_spin = false};
  const auto try_exit = [&] {
    const LockGuard guard(lock_);
    if (!idle_.try_remove(self)) return false;
    limit_.relax(--threads_);
    return true;
  };
  if (!self.sleep(wait, try_exit)) return nullptr;
  const LockGuard guard(lock_);
  is_thread_waking_ = false;
  wake_thread_for_next();
  return self.work;
}

BlockingPool& lookup_pool() noexcept { return lookups; }

BlockingPool& timeout_pool() noexcept { return timeouts; }

}  // namespace bobbin::detail
