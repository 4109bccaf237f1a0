#include "offload/offload_lane.hpp"

#include "base/fork_guard.hpp"
#include "base/futex.hpp"
#include "base/platform_thread.hpp"

namespace bobbin::detail {
namespace {

constinit OffloadLane blocking("bobbin-offload", 64);
constinit OffloadLane timeouts("bobbin-timeout", 256);
constinit thread_local const OffloadLane* served_lane = nullptr;

}  // namespace

// Idle threads wait on a bare futex, so that a ManualClock neither counts them nor keeps them alive.
struct OffloadLane::IdleThread : ListNode<IdleThread> {
  std::atomic<std::uint32_t> called{0};
  Work* work = nullptr;
};

void OffloadLane::post(Work& work) {
  throw_if_forked_child();
  const LockGuard guard(lock_);
  if (has_newcomer_ || !try_call_thread(work)) queue_.push_back(work);
}

bool OffloadLane::try_call_thread(Work& work) {
  if (IdleThread* idle = idle_.pop_front()) {
    idle->work = &work;
    idle->called.store(1, std::memory_order_relaxed);  // it takes the lock before it reads `work`
    futex_wake(idle->called);
  } else if (threads_ == max_threads_) {
    return false;
  } else {
    try {
      // Under the lock, so that nobody queues behind a thread that then fails to start.
      start_platform_thread(thread_name_, [this, &work] { serve(work); }).detach();
      ++threads_;
    } catch (const std::exception&) {
      if (threads_ == 0) throw;
      return false;
    }
  }
  has_newcomer_ = true;
  return true;
}

void OffloadLane::arrive() noexcept {
  has_newcomer_ = false;
  if (Work* next = queue_.pop_front(); next != nullptr && !try_call_thread(*next)) queue_.push_front(*next);
}

bool OffloadLane::withdraw(Work& work) noexcept {
  const LockGuard guard(lock_);
  if (!queue_.contains(work)) return false;
  queue_.remove(work);
  return true;
}

[[gnu::noinline]] bool OffloadLane::includes_caller() const noexcept { return served_lane == this; }

void OffloadLane::serve(Work& first) noexcept {
  served_lane = this;
  {
    const LockGuard guard(lock_);
    arrive();
  }
  for (Work* work = &first; work != nullptr; work = await_work()) work->run();
}

Work* OffloadLane::await_work() noexcept {
  IdleThread self;
  {
    const LockGuard guard(lock_);
    if (Work* queued = queue_.pop_front()) return queued;
    idle_.push_front(self);
  }
  const Deadline retirement = deadline_after(keep_alive_, real_now());
  while (self.called.load(std::memory_order_relaxed) == 0 && futex_wait(self.called, 0, retirement)) {
  }
  const LockGuard guard(lock_);
  if (self.work == nullptr) {
    idle_.remove(self);
    --threads_;
  } else {
    arrive();
  }
  return self.work;
}

OffloadLane& blocking_lane() noexcept { return blocking; }

OffloadLane& timeout_lane() noexcept { return timeouts; }

}  // namespace bobbin::detail
