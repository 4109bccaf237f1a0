#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/soft_limit.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {

/// How many of a scheduler's threads may be in long calls, each of which takes a platform thread. The others wait in
/// order, parked. Thread-safe: the lock of its wait queue guards it, and the counts may be read without.
class CallPlaces {
 public:
  explicit CallPlaces(SoftLimit limit) noexcept : limit_(limit) {}

  /// Returns false, with no place, if a stop request ends the wait.
  [[nodiscard]] bool acquire(OnStop on_stop) noexcept;
  void release() noexcept;

  /// For the watchdog. Lets more in if none of the calls ends, since they may be waiting for one that has no place.
  /// Returns when to call again.
  [[nodiscard]] Deadline grow_if_stalled(Deadline time) noexcept;

  [[nodiscard]] std::size_t in_use() const noexcept { return in_use_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t waiting() const noexcept { return waiting_.load(std::memory_order_relaxed); }

 private:
  void admit_waiters(WaitQueue& waiters) noexcept;

  SoftLimit limit_;
  std::uint64_t ended_ = 0;
  std::atomic<std::size_t> in_use_{0};
  std::atomic<std::size_t> waiting_{0};
};

}  // namespace bobbin::detail
