#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>

#include "base/adaptive_spin.hpp"
#include "stack/stack_cache.hpp"
#include "timer/timing_wheel.hpp"
#include "vthread/balancer.hpp"
#include "vthread/inbox.hpp"
#include "vthread/ready_queue.hpp"
#include "vthread/roster.hpp"
#include "vthread/stack_sweeper.hpp"
#include "vthread/vital_signs.hpp"

// A carrier is a platform thread that runs virtual threads. One that it has begun stays with it, because compilers keep
// the address of errno and of any thread_local across a call. So its ready queue, timers and poller need no lock.
// carrier_migrants.cpp has the exception.
//
// A thread that parks chooses the next and switches straight to it. The carrier's own stack is used only to prepare a
// thread, to clear up after one, to sweep and to sleep. The choice goes:
//   1. the last in the chain: a child that its parent has just joined, or that parent once the child has left, so that
//      a tree of threads runs depth first and holds few stacks. The watchdog's tick breaks the chain;
//   2. ready residents and fresh threads by turns, except that a thread that yields follows all that came before it.

namespace bobbin::detail {

class SchedulerCore;

class Carrier : Immovable {
 public:
  Carrier(SchedulerCore& scheduler, std::string name);

  /// The one that the calling platform thread is, or null.
  [[nodiscard, gnu::noinline]] static Carrier* current() noexcept { return mounted; }

  // For any thread.

  /// Opens the roster and starts a platform thread, which runs until the roster has been drained. It can be started
  /// again once is_running() is false. Throws std::system_error.
  [[nodiscard]] std::thread start();

  /// Has it take no more threads, and end with the last that it has.
  void drain() noexcept;

  [[nodiscard]] bool is_running() const noexcept { return running_.load(std::memory_order_acquire) != kNotRunning; }
  void await_end() const noexcept;

  /// Queues a fresh thread and sees that somebody comes for it. Returns false if the carrier takes no more.
  [[nodiscard]] bool offer_from_outside(ThreadControl& thread) noexcept;

  /// The same for a carrier of its scheduler, which that has to wait for before it ends.
  [[nodiscard]] bool offer(ThreadControl& thread, Roster::Origin origin) noexcept;

  /// Queues a resident that has been woken.
  void make_ready(ThreadControl& thread) noexcept {
    const bool is_here = mounted == this;
    if (is_here && wakes_joiner_) {
      // A migrant must not lie behind a thread that may keep the carrier.
      if (chained_ != nullptr && chained_->may_migrate()) requeue(unchain());
      chain(thread);
    } else if (thread.may_migrate()) [[unlikely]] {
      requeue(thread);
    } else if (is_here) {
      ready_.push_back(thread);
    } else {
      inbox_.post(thread);
    }
  }

  [[nodiscard]] SchedulerCore& scheduler() const noexcept { return scheduler_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] Roster& roster() noexcept { return roster_; }
  [[nodiscard]] Inbox& inbox() noexcept { return inbox_; }
  [[nodiscard]] VitalSigns& vital_signs() noexcept { return signs_; }

  // For the thread that it is running, which is `self`.

  /// Returns once `self` has been made ready and its turn has come.
  void run_others(ThreadControl& self) noexcept;

  void yield(ThreadControl& self) noexcept;

  /// For a migrant. Returns once its turn has come, on whichever carrier.
  enum class Departure : bool { kToPark, kToYield };
  void let_go(ThreadControl& self, Departure departure) noexcept;

  /// For a joiner. If `child` is fresh and here, runs it until it ends or waits, or else has it run next.
  void lend(ThreadControl& self, ThreadControl& child) noexcept;

  [[nodiscard]] TimingWheel& timers() noexcept { return timers_; }
  [[nodiscard]] StackCache& stacks() noexcept { return stacks_; }

 private:
  static constexpr std::uint32_t kNotRunning = 0;
  static constexpr std::uint32_t kStarting = 1;
  static constexpr std::uint32_t kRunning = 2;

  static inline constinit thread_local Carrier* mounted = nullptr;

  void serve() noexcept;
  void run_until_drained() noexcept;
  [[nodiscard]] ThreadControl* choose_next() noexcept;
  [[nodiscard]] ThreadControl* admit_fresh(Ticket limit) noexcept;
  void hand_over(ThreadControl& self) noexcept;
  void mount(ThreadControl* thread) noexcept;
  [[nodiscard]] bool try_prepare(ThreadControl& thread) noexcept;
  [[nodiscard]] bool try_begin(ThreadControl& thread) noexcept;
  static void thread_main(Transfer transfer) noexcept;
  void clear_up_after(ThreadControl& thread) noexcept;
  void chain(ThreadControl& thread) noexcept { thread.next_ready = std::exchange(chained_, &thread); }
  [[nodiscard]] ThreadControl& unchain() noexcept { return *std::exchange(chained_, chained_->next_ready); }

  void announce_first_fresh() noexcept {
    if (!inbox_.nudge()) balancer_.call_lookout();
  }

  // In carrier_migrants.cpp.
  void see_off(ThreadControl& migrant) noexcept;
  void requeue(ThreadControl& migrant) noexcept;

  // In carrier_events.cpp: how residents become ready.
  void take_turn() noexcept;
  void collect_mail(ThreadControl* threads) noexcept;
  void look_around() noexcept;
  void expire_timers(Deadline time) noexcept;
  void sweep() noexcept;
  void idle() noexcept;
  [[nodiscard]] Deadline plan_sleep(Deadline time) noexcept;

  SchedulerCore& scheduler_;
  Balancer& balancer_;
  const std::string name_;
  std::atomic<std::uint32_t> running_{kNotRunning};
  Roster roster_;
  Inbox inbox_;
  VitalSigns signs_;

  // The rest is for its own platform thread.
  alignas(kCacheLine) ReadyQueue ready_;
  ThreadControl* chained_ = nullptr;     // the last; next_ready leads to the one before
  ThreadControl* to_clear_ = nullptr;    // it has ended, and left this to the context that runs next
  ThreadControl* to_prepare_ = nullptr;  // these three are left for the carrier's own stack
  ThreadControl* departed_ = nullptr;
  bool is_sweep_due_ = false;
  bool wakes_joiner_ = false;
  bool is_turn_of_fresh_ = false;
  bool expects_mail_ = false;  // another platform thread has sent work since it last idled
  RuntimeState runtime_state_;
  RuntimeState::Saved first_state_{};
  FirstFrame first_frame_{thread_main};
  ExecutionContext own_registers_;
  ThreadContext* own_context_ = nullptr;
  ThreadContext** mounted_context_ = nullptr;  // its platform thread's
  Deadline recent_time_;                       // read anyway, at each of the watchdog's ticks and after each sleep
  Deadline last_poll_;
  Deadline idle_since_ = kNever;
  AdaptiveSpin spin_;
  Balancer::Post post_;
  StackSweeper sweeper_{roster_};
  TimingWheel timers_;
  StackCache stacks_;
};

inline void Carrier::mount(ThreadControl* thread) noexcept {
  signs_.set_running(thread);
  *mounted_context_ = thread != nullptr ? &thread->context : own_context_;
}

inline void Carrier::take_turn() noexcept {
  if (signs_.take_turn()) [[unlikely]] {
    look_around();
  }
  if (inbox_.has_mail()) collect_mail(inbox_.take());
}

}  // namespace bobbin::detail
