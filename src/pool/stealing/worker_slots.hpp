#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"
#include "park/idle_list.hpp"

// The idle set of a work-stealing pool: which workers are awake, and when another has to be. It follows the spinning
// threads of Go's scheduler. There is a slot for each thread that the pool may have, and each is in one of these
// states:
//
// free      -> searching  activate(), whose caller starts the thread
// idle      -> searching  activate(), which wakes the thread
// searching -> busy       end_search()
// busy      -> searching  begin_search()
// searching -> idle       go_idle()
// busy      -> blocked    block(), and back by unblock()
// idle      -> free       sleep(), after the keep-alive, or close_if()
// searching -> free       cancel_activation()
//
// Searching and busy workers count as running. The pool needs a worker when none is searching, fewer than `parallelism`
// are running, and a slot is idle or free. Two rules, whose steps are all seq_cst, keep a wake-up from being lost:
// - Whoever adds work then checks needs_worker(), and activates one.
// - Whoever may have made needs_worker() true, by end_search(), go_idle() or block(), then looks at every queue, and
//   activates a worker if one has work. This covers the work that was added while the caller still counted as running.
// While all workers are busy, nobody writes the counts and nobody looks at every queue.

namespace bobbin::detail {

class WorkerSlots : Immovable {
 public:
  using Index = std::size_t;

  static constexpr std::size_t kLargest = 32'767;

  /// Both at most kLargest.
  WorkerSlots(std::size_t parallelism, std::size_t max_spares, Duration keep_alive);

  [[nodiscard]] bool needs_worker() const noexcept {
    const std::uint64_t counts = counts_.load();
    return count(counts, kRunning) < parallelism_ && count(counts, kSearching) == 0 &&
           count(counts, kRunning) + count(counts, kBlocked) < capacity_;
  }

  /// Makes a worker search, if one is still needed. Returns a slot if the caller has to start a thread for it.
  [[nodiscard]] std::optional<Index> activate() noexcept;

  /// The thread for `slot` could not be started.
  void cancel_activation(Index slot) noexcept;

  void begin_search() noexcept { counts_.fetch_add(kSearching); }
  void end_search() noexcept { counts_.fetch_sub(kSearching); }

  /// Returns whether every slot is now blocked.
  bool block() noexcept { return count(counts_.fetch_add(kBlocked - kRunning), kBlocked) + 1 == capacity_; }
  void unblock() noexcept { counts_.fetch_add(kRunning - kBlocked); }
  void go_idle(Index slot) noexcept;

  /// Sleeps until the slot is activated, or for `limit`. It stays idle in that case.
  void nap(Index slot, Duration limit) noexcept;

  /// Sleeps until the slot is activated. Returns false if it has been freed instead: another thread may then have it.
  [[nodiscard]] bool sleep(Index slot) noexcept;

  /// Frees every slot for good, if no worker is running or blocked and then `is_done`, which runs under the lock.
  /// Returns whether this call did so.
  bool close_if(FunctionRef<bool()> is_done) noexcept;

  /// Whether more workers run than should, which happens when a blocked one comes back.
  [[nodiscard]] bool has_surplus() const noexcept { return count(counts_.load(), kRunning) > parallelism_; }

  /// Whether so many are searching that one more should not spin, since it would only contend with them.
  [[nodiscard]] bool has_enough_searchers() const noexcept {
    return count(counts_.load(), kSearching) > (parallelism_ + 1) / 2;
  }

  /// Running or blocked.
  [[nodiscard]] std::size_t awake() const noexcept;
  [[nodiscard]] std::size_t threads() const noexcept;

  /// The most threads that there have been at once. Slots from this index on have never been used.
  [[nodiscard]] std::size_t ever_used() const noexcept { return ever_used_.load(); }

 private:
  // `counts_` packs four counts of 16 bits, so that one operation moves a slot between two states. These are their
  // units.
  static constexpr std::uint64_t kRunning = 1;
  static constexpr std::uint64_t kSearching = kRunning << 16U;
  static constexpr std::uint64_t kBlocked = kSearching << 16U;
  static constexpr std::uint64_t kIdle = kBlocked << 16U;

  static constexpr std::size_t count(std::uint64_t counts, std::uint64_t unit) noexcept {
    return (counts / unit) % kSearching;
  }

  [[nodiscard]] IdleWorker* claim_idle() noexcept BOBBIN_REQUIRES(lock_);
  [[nodiscard]] bool sleep_for(Index slot, Duration limit, FunctionRef<bool()> try_leave) noexcept;

  std::size_t parallelism_;
  std::size_t capacity_;
  Duration keep_alive_;
  std::vector<IdleWorker> slots_;
  std::atomic<std::size_t> ever_used_{0};
  std::atomic<bool> is_closed_{false};  // written under the lock

  alignas(kCacheLine) std::atomic<std::uint64_t> counts_{0};

  alignas(kCacheLine) Lock lock_;
  IdleList idle_ BOBBIN_GUARDED_BY(lock_);
  IntrusiveList<IdleWorker> free_ BOBBIN_GUARDED_BY(lock_);  // those below `ever_used_`
};

}  // namespace bobbin::detail
