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

// A carrier is a platform thread that runs virtual threads. A thread that parks, yields or ends chooses the next and
// switches straight to it. Whichever context comes next then finishes the switch, which is when the thread that left
// may be run elsewhere. The carrier's own context is used only to give a thread a stack, to thaw one, and to sleep.
//
// The next thread comes from the carrier's queue, but for two direct hand-offs: to a thread that has just been joined,
// and from one that ends to its joiner. So a tree of threads runs depth first, and holds few stacks.
//
// carrier.cpp has the loop and the switches, and carrier_idle.cpp what a carrier does when its queue is empty.

namespace bobbin::detail {

class SchedulerCore;

class Carrier final : public Sleeper, Immovable {
 public:
  enum class Kind : bool { kRegular, kSpare };

  /// `index` is its place in SchedulerCore::carriers(). Throws std::system_error if descriptors run out.
  Carrier(SchedulerCore& scheduler, std::size_t index, std::string name, Kind kind);

  /// The one that runs the caller, or null.
  [[nodiscard]] static Carrier* current() noexcept {
    return bobbin_platform_locals != nullptr ? bobbin_platform_locals->carrier : nullptr;
  }

  // For any thread.

  /// Starts a platform thread for it, while it has none. Throws std::system_error.
  void start();

  [[nodiscard]] bool is_running() const noexcept { return is_running_.load() != 0; }
  void await_end() const noexcept;
  void interrupt() noexcept override;

  /// A stuck carrier is counted in the shortage, and keeps no threads in its queue.
  [[nodiscard]] bool is_stuck() const noexcept { return heartbeat_.has(Heartbeat::kStuck); }
  void mark_stuck() noexcept;
  void unmark_stuck() noexcept;

  /// Has its thread yield at the next call that may wait.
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

  /// Of its own platform thread, and of the one that runs for it now, which differ only in the fallback.
  [[nodiscard]] pid_t own_kernel_id() const noexcept { return own_kernel_id_.load(std::memory_order_relaxed); }
  [[nodiscard]] pid_t running_kernel_id() const noexcept { return locals_.kernel_id.load(std::memory_order_relaxed); }

  // For whatever it is running.

  /// Queues a thread of its scheduler that has been started or woken.
  void schedule(ThreadControl& thread) noexcept;

  [[nodiscard]] StackCache& stacks() noexcept { return stacks_; }

  // For the virtual thread that it is running, which is `self`. Those that switch may return on another carrier.

  /// Returns once `self` has been resumed.
  void park(ThreadControl& self) noexcept;
  void yield(ThreadControl& self) noexcept;

  /// Has the next park switch to `thread`, which the caller has taken from a queue.
  void hand_off_to(ThreadControl& thread) noexcept { next_ = &thread; }

  /// For when it has woken from a wait that kept the carrier.
  void end_blocking() noexcept;

  /// For a context that has just been switched to.
  void finish_switch() noexcept;

  /// Returns the context that is to follow `self`, which has finished.
  [[nodiscard]] Context& end(ThreadControl& self) noexcept;

 private:
  /// What finish_switch() is to do with the thread that has left.
  enum class Departure : std::uint8_t { kParks, kYields, kEnds };

  /// What schedule() does besides queueing.
  enum class Waking : std::uint8_t {
    kCallsSearcher,  // the waker keeps the carrier for who knows how long
    kQuiet,          // the carrier is about to take a thread itself
    kHandsOff,       // the same, and that is to be this thread
  };

  void serve() noexcept;
  void run_threads() noexcept;
  [[nodiscard]] ThreadControl* choose_next() noexcept;
  void poll() noexcept;
  void take_injected() noexcept;
  [[nodiscard]] Context& leave(ThreadControl& self, Departure departure, ThreadControl* next) noexcept;
  [[nodiscard]] Context& mount(ThreadControl& thread) noexcept;
  [[nodiscard]] bool try_prepare_at_once(ThreadControl& thread) noexcept;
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
  void visit(Carrier& peer, Deadline time, Search& search) noexcept;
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

  // The rest is for whatever it is running.
  alignas(kCacheLine) ThreadControl* previous_ = nullptr;  // until finish_switch()
  ThreadControl* next_ = nullptr;                          // in no queue, and only while a switch is under way
  Departure departure_ = Departure::kParks;
  Waking waking_ = Waking::kCallsSearcher;
  bool is_queues_turn_ = false;
  bool is_spoilt_ = false;  // a thread has ended and left the kernel's thread changed
  bool is_searching_ = false;
  bool expects_injected_ = false;  // it has had a thread from outside since it last idled
  std::uint8_t beats_per_poll_ = 1;
  std::uint8_t beats_until_poll_ = 1;
  Deadline recent_time_;
  Deadline descriptors_polled_at_;
  Deadline idle_since_ = kNever;
  std::chrono::nanoseconds nap_{};
  std::uint32_t pops_seen_ = 0;
  std::size_t search_cursor_ = 0;
  AdaptiveSpin spin_;
  Context own_context_;
  PlatformLocals locals_;
  ReadyEvents ready_;
  StackCache stacks_;
};

}  // namespace bobbin::detail
