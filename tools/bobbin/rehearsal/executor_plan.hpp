#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <bobbin/base/limits.hpp>

#include "quantities.hpp"

namespace bobbin {
class ExecutorService;
}

namespace bobbin::tool {

inline constexpr std::size_t kMostPlatformThreads = 10'000;
inline constexpr std::size_t kMostVirtualThreads = 250'000;

enum class ExecutorKind { kPool, kCached, kVirtual };
enum class Policy { kAbort, kCallerRuns, kDiscard, kDiscardOldest, kBlock };

inline constexpr std::string_view kExecutorNames[] = {"pool", "cached", "virtual"};
inline constexpr std::string_view kPolicyNames[] = {"abort", "caller-runs", "discard", "discard-oldest", "block"};

/// The executor under test. Lengths are in the profile's time.
struct ExecutorPlan {
  ExecutorKind kind = ExecutorKind::kPool;
  std::string name{};
  std::size_t core_threads = 0;
  std::size_t max_threads = kUnbounded;
  std::size_t queue_capacity = kUnbounded;
  bool grows_first = false;
  Nanoseconds keep_alive = std::chrono::seconds(60);
  std::optional<Nanoseconds> max_queue_delay{};
  Policy policy = Policy::kAbort;
  std::optional<Nanoseconds> block_timeout{};
  std::size_t callers = 1;  ///< The threads that submit, where the policy can hold one up.

  [[nodiscard]] bool holds_up_callers() const { return policy == Policy::kCallerRuns || policy == Policy::kBlock; }
  [[nodiscard]] bool can_grow() const { return grows_first || queue_capacity != kUnbounded; }

  /// The most threads of its kind that a rehearsal runs.
  [[nodiscard]] std::size_t thread_limit() const {
    return kind == ExecutorKind::kVirtual ? kMostVirtualThreads : kMostPlatformThreads;
  }

  /// Such as "8 to 64 threads, a queue of 256, policy abort".
  [[nodiscard]] std::string describe() const;

  /// Builds the executor, with its lengths of time divided by `speed`.
  [[nodiscard]] std::unique_ptr<ExecutorService> build(double speed) const;
};

}  // namespace bobbin::tool
