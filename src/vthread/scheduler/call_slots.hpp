#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/soft_limit.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {

/// Limits how many of a scheduler's threads are in long blocking calls, each of which occupies a platform thread. The
/// others park in order for a slot. Thread-safe: writers hold the lock of its wait queue, and readers need none.
class CallSlots {
 public:
  explicit CallSlots(SoftLimit limit) noexcept : limit_(limit) {}

  /// Returns false, with no slot, if a stop request ends the wait.
  [[nodiscard]] bool acquire(OnStop on_stop) noexcept;
  void release() noexcept;

  /// For the watchdog. Raises the limit if no call ends, since the calls may be waiting for a thread that has no slot.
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
