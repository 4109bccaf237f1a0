#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include <bobbin/base/limits.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/pool/rejection_policy.hpp>

namespace bobbin {

/// When a pool starts threads beyond its core.
enum class Growth {
  kWhenQueueIsFull,  ///< Java's order. With an unbounded queue, never.
  kBeforeQueueing,   ///< Whenever no thread is free. Tasks queue only once the pool is at its maximum.
};

/// Returns a new, joinable thread that calls `worker` once. The pool joins it. The factory runs on whichever thread
/// needs a worker, possibly on several at once, and fails by throwing or by returning an empty std::thread.
using ThreadFactory = std::function<std::thread(std::function<void()> worker)>;

/// Functions that a pool calls as it works, shielded from stop requests and possibly on several threads at once.
struct PoolHooks {
  /// On the worker, before each task. If it throws, the task fails with that exception without running, and
  /// `after_task` is skipped.
  std::function<void()> before_task{};

  /// On the worker, after each task and before its future settles, with what the task threw or null. What the hook
  /// throws goes to the uncaught handler.
  std::function<void(std::exception_ptr error)> after_task{};

  /// Once, after a shutdown, when no task is left and before is_terminated() turns true. What it throws goes to the
  /// uncaught handler.
  std::function<void()> terminated{};
};

struct ThreadPoolOptions {
  /// For messages, and for its threads: NAME-thread-1 and so on. Empty means pool-1, pool-2 and so on.
  std::string name{};

  /// Below this many threads, each task starts a new one. Idle threads exit until this many are left.
  std::size_t core_size = 1;

  /// At least 1 and at least `core_size`, which is the default. May be kUnbounded.
  std::optional<std::size_t> max_size{};

  /// How long a thread beyond the core stays idle before it exits.
  Duration keep_alive = std::chrono::seconds(60);

  /// How many tasks may wait. With 0, a task is accepted only if a thread is free for it or can be started.
  std::size_t queue_capacity = kUnbounded;

  /// Empty means a plain std::thread. A factory also decides the thread's name.
  ThreadFactory thread_factory{};

  RejectionPolicy on_rejection{};

  Growth growth = Growth::kWhenQueueIsFull;

  /// A task that has queued for longer when its turn comes is dropped, and its future fails with Rejected. Above zero.
  std::optional<Duration> max_queue_delay{};

  /// Lets idle core threads exit too. Needs a `keep_alive` above zero.
  bool allow_core_timeout = false;

  PoolHooks hooks{};
};

}  // namespace bobbin
