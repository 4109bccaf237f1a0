#pragma once

#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/task/detail/work.hpp>

#include "base/soft_limit.hpp"
#include "park/idle_list.hpp"

namespace bobbin::detail {

/// Platform threads for work that may block, and has no thread of its own. A thread starts whenever work finds none
/// idle, up to a limit past which work queues, and ends after `keep_alive` without work. Threads are woken or started
/// one at a time, each by the previous one, so a burst of short work ends before it has woken many.
class BlockingPool {
 public:
  constexpr BlockingPool(const char* thread_name, SoftLimit limit,
                         Duration keep_alive = std::chrono::seconds(5)) noexcept
      : thread_name_(thread_name), keep_alive_(keep_alive), limit_(limit) {}

  /// Has `work` run. Throws, with `work` still the caller's, if no thread runs and none can be started.
  void post(Work& work);

  /// After post() has thrown: queues `work` until a thread can be started. False if the helper cannot start.
  [[nodiscard]] bool try_queue(Work& work) noexcept;

  /// Whether the caller is one of its threads.
  [[nodiscard]] bool includes_caller() const noexcept;

  /// Raises the limit if the threads are all stuck while work queues, and tries again to start a thread that the system
  /// refused. Returns when to call again. The helper thread does that for the two pools below.
  [[nodiscard]] Deadline grow_if_stalled() noexcept;

 private:
  struct IdleThread;

  [[nodiscard]] bool try_wake_thread(Work& work) BOBBIN_REQUIRES(lock_);
  void wake_thread_for_next() noexcept BOBBIN_REQUIRES(lock_);
  void note_backlog() noexcept BOBBIN_REQUIRES(lock_);
  void serve(Work& first) noexcept;
  [[nodiscard]] Work* await_work() noexcept;

  const char* thread_name_;
  Duration keep_alive_;
  Lock lock_;
  SoftLimit limit_ BOBBIN_GUARDED_BY(lock_);
  std::size_t threads_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::uint64_t finished_ BOBBIN_GUARDED_BY(lock_) = 0;
  bool is_thread_waking_ BOBBIN_GUARDED_BY(lock_) = false;  // a thread has been woken or started, and has not run yet
  std::atomic<bool> has_backlog_{false};                    // work has found no thread; written under the lock
  IntrusiveList<Work> queue_ BOBBIN_GUARDED_BY(lock_);
  IdleList idle_ BOBBIN_GUARDED_BY(lock_);
};

/// For name lookups, which their callers may abandon.
BlockingPool& lookup_pool() noexcept;

/// For what follows a timeout. It is separate so that a hung resolver cannot keep timeouts from being delivered.
BlockingPool& timeout_pool() noexcept;

}  // namespace bobbin::detail
