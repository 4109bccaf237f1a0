#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "base/adaptive_spin.hpp"
#include "base/platform_locals.hpp"
#include "stack/stack_cache.hpp"
#include "vthread/scheduler/event_source.hpp"
#include "vthread/scheduler/heartbeat.hpp"
#include "vthread/scheduler/idle_set.hpp"
#include "vthread/scheduler/run_queue.hpp"

// A carrier is a platform thread that runs virtual threads. A thread that parks, yields or ends chooses the next thread
// and switches straight to it. The next context calls finish_switch(), and only then may another carrier run the thread
// that left. The carrier's own context is used only to give a thread a stack, to restore a compacted one, and to sleep.
//
// The next thread comes from the carrier's queue, except for two direct hand-offs: to a thread that has just been
// joined, unless it has yielded, and from a thread that ends to its joiner. So a tree of threads runs depth first, and
// holds few stacks.
//
// carrier.cpp has the loop and the switches, and carrier_idle.cpp what a carrier does when its queue is empty.

namespace bobbin::detail {

class SchedulerCore;

class Carrier final : public Sleeper, Immovable {
 public:
  enum class Kind : bool { kRegular, kSpare };

  /// `index` is its position in SchedulerCore::carriers(). Throws std::system_error if descriptors run out.
  Carrier(SchedulerCore& scheduler, std::size_t index, std::string name, Kind kind);

  /// The carrier that runs the caller, or null.
  [[nodiscard]] static Carrier* current() noexcept {
    return bobbin_platform_locals != nullptr ? bobbin_platform_locals->carrier : nullptr;
  }

  // For any thread.

  /// Starts its platform thread, which must not be running. Throws std::system_error.
  void start();

  [[nodiscard]] bool is_running() const noexcept { return is_running_.load() != 0; }
  void await_end() const noexcept;
  void interrupt() noexcept override;

  /// A stuck carrier is counted in the shortage, and its queued threads move to the injection queue.
  [[nodiscard]] bool is_stuck() const noexcept { return heartbeat_.has(Heartbeat::kStuck); }
  void mark_stuck() noexcept;
  void unmark_stuck() noexcept;

  /// Makes the running thread yield at its next call that may wait.
  void end_slice() noexcept {
    locals_.slice_is_over.store(true, std::memory_order_relaxed);
    heartbeat_.raise(Heartbeat::kPoll);
  }

  [[nodiscard]] SchedulerCore& scheduler() const noexcept { return scheduler_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_spare() const noexcept { return events_ == nullptr; }
  [[nodiscard]] RunQueue& queue() noexcept { return queue_; }
  [[nodiscard]] Heartbeat& heartbeat() noexcept { return heartbeat_; }

  /// Null for a spare.
  [[nodiscard]] EventSource* events() const noexcept { return events_.get(); }

  /// The ids of its own platform thread and of the one that now runs for it, which differ only in the fallback.
  [[nodiscard]] pid_t own_kernel_id() const noexcept { return own_kernel_id_.load(std::memory_order_relaxed); }
  [[nodiscard]] pid_t running_kernel_id() const noexcept { return locals_.kernel_id.load(std::memory_order_relaxed); }

  // For any context that is running on this carrier.

  /// Queues a thread of its scheduler that has been started or woken.
  void schedule(ThreadControl& thread) noexcept;

  [[nodiscard]] StackCache& stacks() noexcept { return stacks_; }

  // For the virtual thread `self` that is running on this carrier. Calls that switch may return on another carrier.

  /// Returns once `self` has been resumed.
  void park(ThreadControl& self) noexcept;
  void yield(ThreadControl& self) noexcept;

  /// Makes the next park switch to `thread`, which the caller has removed from its queue.
  void hand_off_to(ThreadControl& thread) noexcept { next_ = &thread; }

  /// Called after a blocking call or a pinned wait.
  void end_blocking() noexcept;

  /// Called by the context that has just been switched to. Parks, requeues or frees the thread that left.
  void finish_switch() noexcept;

  /// Returns the context that is to follow `self`, which has finished.
  [[nodiscard]] Context& end(ThreadControl& self) noexcept;

 private:
  /// What finish_switch() is to do with the thread that has left.
  enum class SwitchReason : std::uint8_t { kParks, kYields, kEnds };

  /// What schedule() does with a woken thread.
  enum class WakeMode : std::uint8_t {
    kWakesSearcher,  // queue it and wake a searcher, since the waker may keep this carrier for long
    kQueuesOnly,     // only queue it, since this carrier is about to take a thread itself
    kHandsOff,       // run it next, bypassing the queue
  };

  void serve() noexcept;
  void run_threads() noexcept;
  [[nodiscard]] ThreadControl* choose_next() noexcept;
  void poll() noexcept;
  void take_injected() noexcept;
  [[nodiscard]] Context& leave(ThreadControl& self, SwitchReason reason, ThreadControl* next) noexcept;
  [[nodiscard]] Context& mount(ThreadControl& thread) noexcept;
  [[nodiscard]] bool try_prepare_fast(ThreadControl& thread) noexcept;
  [[nodiscard]] bool try_prepare(ThreadControl& thread) noexcept;

  // In carrier_idle.cpp.
  struct Search;
  [[nodiscard]] bool await_work() noexcept;
  [[nodiscard]] bool spin_for_injected() noexcept;
  [[nodiscard]] bool sleep() noexcept;
  [[nodiscard]] bool stand_by() noexcept;
  void announce_awake() noexcept;
  void note_wake(IdleSet::Wake wake) noexcept;
  [[nodiscard]] Deadline search(Deadline time) noexcept;
  void try_steal_from(Carrier& peer, Deadline time, Search& search) noexcept;
  void stop_searching() noexcept;

  SchedulerCore& scheduler_;
  IdleSet& idle_set_;
  RunQueue& injected_;
  const std::size_t index_;
  const std::string name_;
  const std::unique_ptr<EventSource> events_;
  std::atomic<std::uint32_t> is_running_{0};  // a futex
  std::atomic<std::uint32_t> interrupts_{0};  // a futex, on which a spare sleeps
  std::atomic<pid_t> own_kernel_id_{0};
  RunQueue queue_;
  Heartbeat heartbeat_;

  // Only the context that is running on this carrier uses the rest.
  alignas(kCacheLine) ThreadControl* previous_ = nullptr;  // until finish_switch()
  ThreadControl* next_ = nullptr;                          // in no queue, and only while a switch is under way
  SwitchReason switch_reason_ = SwitchReason::kParks;
  WakeMode wake_mode_ = WakeMode::kWakesSearcher;
  bool skips_hand_off_ = false;
  bool is_tainted_ = false;  // a thread ended with libc pins, so the platform thread is replaced
  bool is_searching_ = false;
  bool expects_injected_ = false;  // it has taken from the injection queue since it was last idle
  std::uint8_t switches_per_poll_ = 1;
  std::uint8_t switches_until_poll_ = 1;
  Deadline recent_time_;
  Deadline descriptors_polled_at_;
  Deadline idle_since_ = kNever;
  std::chrono::nanoseconds search_backoff_{};
  std::uint32_t pops_seen_ = 0;
  std::size_t search_cursor_ = 0;
  AdaptiveSpin spin_;
  Context own_context_;
  PlatformLocals locals_;
  ReadyEvents ready_;
  StackCache stacks_;
};

}  // namespace bobbin::detail
