#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/platform.hpp"

// Measurements that cost too much to make all the time, which `bobbin doctor` turns on for a few seconds. Each has a
// budget, so an observation that is never ended does no harm. Thread-safe.

namespace bobbin::detail {

/// Relaxed: all that they guard is under a lock.
struct alignas(kCacheLine) ObservationFlags {
  std::atomic<bool> follows_queues{false};
  std::atomic<std::int64_t> heap_budget_nanoseconds{0};  // how much longer ValueCost may spend in mallinfo2()
};

inline constinit ObservationFlags observation;

enum class QueueUse : bool { kPut, kTake };

/// For a virtual thread that is about to move an item while `follows_queues`.
[[gnu::cold]] void note_queue_use(const void* queue, std::uint64_t thread_id, QueueUse use) noexcept;

/// For a queue that is destroyed while `follows_queues`, since a later queue may reuse its address.
[[gnu::cold]] void forget_queue(const void* queue) noexcept;

/// A BlockingQueue's consumers: the virtual threads that took from it more than once and put nothing back.
struct QueueConsumers {
  const void* queue = nullptr;
  std::size_t threads = 0;
  std::uint64_t items = 0;
  std::uint64_t first_thread = 0;
};

/// There is one observation at a time. A second call restarts it, and whoever ends it first gets the result.
void begin_observation();
[[nodiscard]] std::vector<QueueConsumers> end_observation();

}  // namespace bobbin::detail
