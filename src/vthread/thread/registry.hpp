#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"
#include "vthread/thread/thread_control.hpp"

namespace bobbin::detail {

/// Some of a scheduler's threads. A thread stays in one shard wherever it runs, so a walk over all shards misses none.
/// Holding the lock keeps the shard's threads from ending, and so keeps their stacks valid. Thread-safe.
class alignas(kCacheLine) RegistryShard {
 public:
  void add(ThreadControl& thread) noexcept;

  /// Returns whether the shard is now empty.
  bool remove(ThreadControl& thread) noexcept;

  /// Visits each thread that is here throughout, and perhaps some newer ones. `visit` runs under the lock, and returns
  /// false to end a batch; `pause` then runs without the lock. Calls must not overlap.
  void for_each_in_batches(FunctionRef<bool(ThreadControl&)> visit, FunctionRef<void()> pause);

  /// Visits all, under the lock.
  void for_each(FunctionRef<void(ThreadControl&)> visit);

  void with_lock(FunctionRef<void()> action);

  /// Queues a thread that is about to park, for the stack sweeper.
  void add_to_sweep_queue(ThreadControl& thread) noexcept;

  /// Offers the first `count` queued threads to `take`, under the lock. A thread that it refuses goes to the back.
  void take_from_sweep_queue(std::size_t count, FunctionRef<bool(ThreadControl&)> take) noexcept;

  [[nodiscard]] std::size_t sweep_queue_size() const noexcept {
    return to_sweep_count_.load(std::memory_order_relaxed);
  }

 private:
  friend class ThreadRegistry;

  Lock lock_;
  IntrusiveList<InRegistry> threads_ BOBBIN_GUARDED_BY(lock_);
  InRegistry* cursor_ BOBBIN_GUARDED_BY(lock_) = nullptr;
  std::atomic<std::uint64_t> started_{0};  // the counts are written under the lock
  std::atomic<std::uint64_t> ended_{0};
  std::atomic<std::size_t> to_sweep_count_{0};
  IntrusiveList<InSweepQueue> to_sweep_ BOBBIN_GUARDED_BY(lock_);
};

/// The threads of one scheduler that have not ended. Each platform thread adds to a shard of its own. Thread-safe.
class ThreadRegistry {
 public:
  struct Counts {
    std::uint64_t started = 0;
    std::uint64_t alive = 0;  // if 0, there was a moment when none was
  };

  /// `carriers` is how many platform threads are expected to start threads at once.
  explicit ThreadRegistry(std::size_t carriers);

  void add(ThreadControl& thread) noexcept { shards_[platform_locals().number & (shards_.size() - 1)].add(thread); }

  [[nodiscard]] std::span<RegistryShard> shards() noexcept { return shards_; }
  [[nodiscard]] Counts counts() const noexcept;

  /// Runs `action` while no thread can end.
  void with_all_locked(FunctionRef<void()> action);

 private:
  std::vector<RegistryShard> shards_;  // a power of two of them
};

}  // namespace bobbin::detail
