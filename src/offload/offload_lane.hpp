#pragma once

#include <cstddef>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/task/detail/work.hpp>

#include "park/parker.hpp"

namespace bobbin::detail {

/// Platform threads for work that must hold neither a carrier nor the timer thread. A thread starts whenever work finds
/// none idle, up to a limit past which work queues, and ends after `keep_alive` without work. Threads are called one at
/// a time, each by the last as it arrives, so a burst of short work is over before it has called many.
class OffloadLane {
 public:
  constexpr OffloadLane(const char* thread_name, std::size_t max_threads,
                        Duration keep_alive = std::chrono::seconds(5)) noexcept
      : thread_name_(thread_name), max_threads_(max_threads), keep_alive_(keep_alive) {}

  /// Has `work` run. Throws, with `work` still the caller's, if no thread runs and none can be started.
  void post(Work& work);

  /// Gives `work` back to the caller if it is still waiting for a thread. It was posted here, and outlives its run().
  [[nodiscard]] bool withdraw(Work& work) noexcept;

  /// Whether the caller is one of its threads. If they all waited for work queued behind them, they would wait for
  /// ever.
  [[nodiscard]] bool includes_caller() const noexcept;

 private:
  struct IdleThread;

  [[nodiscard]] bool try_call_thread(Work& work) BOBBIN_REQUIRES(lock_);
  void arrive() noexcept BOBBIN_REQUIRES(lock_);
  void serve(Work& first) noexcept;
  [[nodiscard]] Work* await_work() noexcept;

  const char* thread_name_;
  std::size_t max_threads_;
  Duration keep_alive_;
  Lock lock_;
  std::size_t threads_ BOBBIN_GUARDED_BY(lock_) = 0;
  bool has_newcomer_ BOBBIN_GUARDED_BY(lock_) = false;  // a thread that has been called and has not arrived
  IntrusiveList<Work> queue_ BOBBIN_GUARDED_BY(lock_);
  IntrusiveList<IdleThread> idle_ BOBBIN_GUARDED_BY(lock_);  // most recent first, so that a surplus times out
};

/// For name lookups, files and offload().
OffloadLane& blocking_lane() noexcept;

/// The part of offload() that has a thread of that lane run `body`.
void run_on_blocking_lane(FunctionRef<void()> body, OnStop on_stop);

/// For what follows a timeout. It is separate so that a hung resolver cannot keep timeouts from being delivered.
OffloadLane& timeout_lane() noexcept;

}  // namespace bobbin::detail
