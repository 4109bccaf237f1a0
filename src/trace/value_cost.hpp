#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/time.hpp>

namespace bobbin::detail {

/// What it costs to build or destroy one per-thread value, for the doctor's `thread-local-cache`. Thread-safe: a race
/// only skews an estimate.
///
/// Time alone would miss the worst caches: a buffer of a megabyte is allocated or freed in under a microsecond, and
/// `sizeof` does not show it. Without replacing the allocator, only mallinfo2() does. That walks every arena under its
/// lock, so it is called only during an observation, for a few values, and within a budget of time.
class ValueCost {
 public:
  enum class Change : bool { kBuild, kDestroy };

  /// Runs `action` and times it. During an observation, also notes by how much it changes the heap.
  void measure(Change change, FunctionRef<void()> action);

  /// Whether measure() would sample the heap.
  [[nodiscard]] bool wants_heap_sample() const noexcept;

  /// The shortest time, so that a thread which lost the CPU meanwhile does not count.
  [[nodiscard]] std::chrono::nanoseconds fastest() const noexcept { return fastest_.load(std::memory_order_relaxed); }

  /// The lower quartile of the changes to the heap, since other threads allocate and free meanwhile. 0 if there are
  /// none.
  [[nodiscard]] std::size_t heap_bytes() const noexcept;

 private:
  static constexpr std::size_t kHeapSamples = 16;

  std::atomic<std::chrono::nanoseconds> fastest_{};
  std::atomic<std::size_t> sample_count_{0};
  std::array<std::atomic<std::size_t>, kHeapSamples> samples_{};
};

}  // namespace bobbin::detail
