#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/clock.hpp"
#include "base/platform.hpp"
#include "pool/stats/sampler.hpp"
#include "vthread/thread/thread_control.hpp"

namespace bobbin::detail {

/// Threads that can run. Each carrier has one, and a scheduler has one more, the injection queue, for threads that are
/// started or woken from outside. Thread-safe. The lock is seldom contended, since only idle carriers steal.
///
/// Ready threads and unstarted ones are popped alternately, so a flood of new threads neither delays the old ones nor
/// holds all its stacks at once. A thread that has yielded comes after all that were here before it.
class alignas(kCacheLine) RunQueue {
 public:
  /// Returns whether the queue was empty.
  bool push(ThreadControl& thread) noexcept {
    if (const Sample arrival = arrivals_.next(real_now); arrival.weight != 0) {
      thread.ready_at.store(arrival.time, std::memory_order_relaxed);
      thread.delay_weight = static_cast<std::uint8_t>(arrival.weight);
    }
    const LockGuard guard(lock_);
    return link(thread);
  }

  /// Null if it is empty.
  [[nodiscard]] ThreadControl* pop() noexcept {
    if (seems_empty()) return nullptr;
    const LockGuard guard(lock_);
    ThreadControl* thread = unlink_next();
    pops_.store(pops() + 1, std::memory_order_relaxed);
    prefetch_next();
    return thread;
  }

  /// Returns false if `thread` is not here, or has yielded and so must keep its place.
  [[nodiscard]] bool try_remove(ThreadControl& thread) noexcept;

  /// Moves up to `count` of the oldest threads of `other` to this queue. Returns whether there were any.
  bool take_from(RunQueue& other, std::size_t count) noexcept;

  /// For a thief: whether threads have waited here for longer than moving them would cost, on average since the last
  /// call. Stealing at once, as Go does, would keep separating two threads that wake each other, and a parent from the
  /// child that it is about to join.
  [[nodiscard]] bool has_backlog(Deadline time) noexcept;

  /// Takes the lock, so a push that it does not see will see all that the caller wrote before. That makes it the last
  /// check of whoever is about to stop looking at this queue: see idle_set.hpp.
  [[nodiscard]] bool empty() const noexcept {
    const LockGuard guard(lock_);
    return size() == 0;
  }

  /// These take no lock, and may miss another thread's latest push.
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool seems_empty() const noexcept { return size() == 0; }

  /// How many threads its carrier has taken, modulo 2^32.
  [[nodiscard]] std::uint32_t pops() const noexcept { return pops_.load(std::memory_order_relaxed); }

 private:
  using List = IntrusiveList<InRunQueue>;

  struct Reading {
    long size;
    std::uint32_t advances;  // how many threads have left from the front, modulo 2^32
    bool has_begun;          // any of those that are here
  };

  // After a sleep or a wait for a socket, the thread's frames have usually left the cache, so prefetch more of them.
  static constexpr std::size_t kStackLinesOfSwitch = 3;
  static constexpr std::size_t kStackLinesAfterLongWait = 32;

  static ThreadControl* front_of(const List& list) noexcept { return static_cast<ThreadControl*>(list.front()); }

  List& list_of(const ThreadControl& thread) noexcept BOBBIN_REQUIRES(lock_) {
    return thread.carrier.load(std::memory_order_relaxed) != nullptr ? ready_ : unstarted_;
  }

  bool link(ThreadControl& thread) noexcept BOBBIN_REQUIRES(lock_) {
    thread.ticket = next_ticket_++;
    thread.queue.store(this, std::memory_order_relaxed);
    list_of(thread).push_back(thread);
    const std::uint32_t before = size_.load(std::memory_order_relaxed);
    size_.store(before + 1, std::memory_order_relaxed);
    return before == 0;
  }

  void unlink(ThreadControl& thread) noexcept BOBBIN_REQUIRES(lock_) {
    list_of(thread).remove(thread);
    thread.queue.store(nullptr, std::memory_order_relaxed);
    size_.store(size_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
  }

  ThreadControl* unlink_next() noexcept BOBBIN_REQUIRES(lock_) {
    ThreadControl* next = front_of(ready_);
    if (ThreadControl* unstarted = front_of(unstarted_)) {
      const bool is_due = next == nullptr || is_turn_of_unstarted_ ||
                          (next->has_yielded && static_cast<std::int32_t>(unstarted->ticket - next->ticket) < 0);
      is_turn_of_unstarted_ = !is_due;
      if (is_due) next = unstarted;
    }
    if (next != nullptr) unlink(*next);
    return next;
  }

  [[nodiscard]] Reading read() const noexcept;

  // With many threads in the queue, each switch would otherwise miss the cache twice: control block, then stack.
  void prefetch_next() const noexcept BOBBIN_REQUIRES(lock_) {
    ThreadControl* first = front_of(ready_);
    if (first == nullptr) return;
    if (const WaitReason reason = first->wait_reason(); reason == WaitReason::kReadable || reason == WaitReason::kSleep)
        [[unlikely]] {
      first->prefetch();
      first->execution.prefetch(kStackLinesAfterLongWait);
      if (reason == WaitReason::kSleep) first->execution.prefetch_block();
    } else {
      first->execution.prefetch(kStackLinesOfSwitch);
    }
    if (const auto* second = static_cast<const ThreadControl*>(List::next(*first))) {
      __builtin_prefetch(second);
      __builtin_prefetch(static_cast<const InRunQueue*>(second));
      __builtin_prefetch(&second->compacted);
    }
  }

  mutable Lock lock_;
  std::atomic<std::uint32_t> size_{0};  // like `pops_`, written under the lock
  std::atomic<std::uint32_t> pops_{0};
  std::uint32_t next_ticket_ BOBBIN_GUARDED_BY(lock_) = 0;
  std::uint32_t overtakes_ BOBBIN_GUARDED_BY(lock_) = 0;  // those of `pops_` that were not at the front
  List ready_ BOBBIN_GUARDED_BY(lock_);
  List unstarted_ BOBBIN_GUARDED_BY(lock_);
  bool is_turn_of_unstarted_ BOBBIN_GUARDED_BY(lock_) = false;

  Sampler arrivals_;  // chooses the threads whose scheduling delay is measured

  // For thieves. Relaxed, since a race only skews an estimate.
  alignas(kCacheLine) std::atomic<Deadline> sampled_at_{};
  std::atomic<std::uint32_t> sampled_advances_{0};
  std::atomic<bool> had_backlog_{false};
};

}  // namespace bobbin::detail
