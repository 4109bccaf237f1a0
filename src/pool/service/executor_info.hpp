#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <bobbin/base/limits.hpp>
#include <bobbin/pool/thread_pool_options.hpp>

// What an executor or a TaskScope tells the diagnostics about itself.

namespace bobbin::detail {

enum class ExecutorKind : std::uint8_t { kThreadPool, kScheduled, kWorkStealing, kCommon, kPerTask, kScope };

/// In the order of RejectionPolicy's alternatives.
enum class PolicyKind : std::uint8_t { kAbort, kCallerRuns, kDiscard, kDiscardOldest, kBlock, kHandler };

struct ExecutorInfo {
  std::uint64_t id = 0;  // unique in the process, and rising for those that one thread makes
  std::string name{};
  bool is_named = false;  // or else `name` is made up, with a number
  ExecutorKind kind = ExecutorKind::kThreadPool;
  bool is_shutdown = false;
  bool is_terminated = false;

  std::size_t core_size = 0;  // of a work-stealing pool, its parallelism
  std::size_t max_size = kUnbounded;
  std::size_t queue_capacity = kUnbounded;
  PolicyKind policy = PolicyKind::kAbort;
  Growth growth = Growth::kBeforeQueueing;
  std::optional<Duration> max_queue_delay{};

  std::uint64_t owner = 0;  // the thread that made a scope

  /// A thread that waits on this object cannot go on until every task has ended, which is how a dump finds a deadlock
  /// through the executor. Null if there is no such wait.
  const void* awaited_as = nullptr;
};

/// A thread that works for an executor. The pointers are only compared.
struct WorkerInfo {
  std::uint64_t thread_id = 0;   // 0 until it has begun
  const void* body = nullptr;    // what a virtual thread was started with
  const void* future = nullptr;  // that its task will settle
  bool has_task = false;
};

constexpr std::string_view name_of(ExecutorKind kind) noexcept {
  constexpr std::string_view kNames[]{"ThreadPool", "ScheduledThreadPool",   "WorkStealingPool",
                                      "CommonPool", "VirtualThreadExecutor", "TaskScope"};
  return kNames[static_cast<std::size_t>(kind)];
}

constexpr std::string_view name_of(PolicyKind kind) noexcept {
  constexpr std::string_view kNames[]{"AbortPolicy",         "CallerRunsPolicy", "DiscardPolicy",
                                      "DiscardOldestPolicy", "BlockPolicy",      "a function"};
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace bobbin::detail
