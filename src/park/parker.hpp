#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/timer/detail/timer.hpp>

#include "base/platform_locals.hpp"
#include "park/wait_events.hpp"
#include "task/thread_context.hpp"
#include "trace/wait_status.hpp"

// The one way to wait, for both kinds of thread. It has three steps:
//
// 1. The waiter publishes itself, in a list under a lock or with a compare-and-swap, and calls park().
// 2. A waker *claims* the waiter by taking it out of that place, and calls signal().
// 3. If park() ends for another reason, a deadline or a stop request, the waiter tries to withdraw from that place.
//    That fails if a waker has claimed it first. The waiter must then stay until the signal arrives.
//
// Without step 3, the late signal would end the thread's next wait, or reach a parker that has been destroyed. With it,
// each claim is followed by exactly one signal and a parker needs no reference count. wait_or_withdraw() does steps 1
// and 3.
//
// Timers and stop requests do not claim. They only interrupt the wait, so that the thread checks its deadline and its
// stop state. They do so under a lock that the thread takes before it ends, which keeps the parker alive.

namespace bobbin::detail {

class Parker;

/// Whether a stop request ends a wait.
enum class OnStop : std::uint8_t { kReturn, kKeepWaiting };

/// Whether a deadline follows a ManualClock, as now() does.
enum class WaitClock : std::uint8_t { kNow, kReal };

struct Wait {
  WaitReason reason = WaitReason::kNone;
  const void* object = nullptr;  // what is waited for, for diagnostics
  Deadline deadline = kNever;
  OnStop on_stop = OnStop::kReturn;
  WaitClock clock = WaitClock::kNow;
  bool ends_on_interrupt = false;  // Parker::interrupt() ends it with kStopped, even without a stop request
  bool is_recheck = false;         // at the deadline the waiter only polls, so a dump shows no time limit
  bool may_spin = true;            // a platform thread spins briefly before it sleeps in the kernel
};

/// What a virtual thread knows of a call that it is about to make on its carrier.
enum class Blocking : std::uint8_t {
  kPossibly,  // it usually returns at once, as a write to a file does. A spare takes over if it does not
  kSurely,    // a spare takes over at once
  kLong,      // the same, and it may last, so it first waits for one of the scheduler's slots for such calls
};

enum class WaitResult : std::uint8_t { kSignalled, kTimedOut, kStopped };

/// Calls `block(wait)`. If that ends without a signal and `try_withdraw()` finds the waiter claimed, blocks again, with
/// no deadline and ignoring stop requests, until the signal arrives.
template <class Block, class TryWithdraw>
[[nodiscard]] WaitResult wait_or_withdraw(const Wait& wait, const Block& block, const TryWithdraw& try_withdraw) {
  const WaitResult result = block(wait);
  if (result == WaitResult::kSignalled || try_withdraw()) return result;
  return block(Wait{.reason = wait.reason, .object = wait.object, .on_stop = OnStop::kKeepWaiting});
}

/// A thread's node in a list of waiters. The list's lock guards it until it is claimed; then the waker owns it.
struct WaitNode : ListNode<WaitNode> {
  constexpr explicit WaitNode(Parker& waiter) noexcept : parker(waiter) {}

  Parker& parker;
  std::uintptr_t token = 0;   // what the waiter wants; once claimed, what it got
  const void* key = nullptr;  // what it is queued for; null while it is not

  // A WaitQueue has no memory of its own, so its first node holds the list and the links of the bucket's tree.
  IntrusiveList<WaitNode> waiters;
  std::array<WaitNode*, 2> children{};
};

class Parker : public StopListener {
 public:
  /// Waits for a signal, the deadline or a stop request. For the parker's own thread.
  [[nodiscard]] WaitResult park(const Wait& wait) noexcept;

  /// The same for a thread that a waker can claim: see wait_or_withdraw().
  template <class TryWithdraw>
  [[nodiscard]] WaitResult park(const Wait& wait, const TryWithdraw& try_withdraw) noexcept {
    return wait_or_withdraw(wait, [this](const Wait& how) { return park(how); }, try_withdraw);
  }

  /// Ends the wait of a claimed thread, which sees what the caller wrote before. The parker may be gone afterwards.
  void signal() noexcept {
    if (is_wanted(EventKind::kThreadWait)) [[unlikely]] {
      note_wake(note_waker());
    }
    wake(kSignalled);
  }

  /// Makes the current or next wait re-check its state. Safe in a signal handler on the parker's own thread.
  void interrupt() noexcept { wake(kInterrupted); }

  /// Lets other threads run.
  virtual void yield() noexcept = 0;

  /// For BlockingCall.
  enum class CallStart : std::uint8_t { kBegun, kNotNeeded, kStopped };
  [[nodiscard]] virtual CallStart begin_call(Blocking /*blocking*/, OnStop /*on_stop*/) noexcept {
    return CallStart::kNotNeeded;
  }
  virtual void end_call() noexcept {}

  /// For a pinned thread that is about to sleep in the kernel, and when it has woken. It can be reported as a stall.
  virtual void begin_pinned_wait() noexcept {}
  virtual void end_pinned_wait() noexcept {}

  /// What the thread waits for now. Any thread may ask.
  [[nodiscard]] WaitReason wait_reason() const noexcept { return reason_.load(std::memory_order_relaxed); }

  [[nodiscard]] WaitStatus wait_status() const noexcept {
    return {.reason = wait_reason(),
            .object = object_.load(std::memory_order_relaxed),
            .is_timed = is_timed_.load(std::memory_order_relaxed)};
  }

  /// Whether a stop request would not end that wait. Any thread may ask.
  [[nodiscard]] bool ignores_stop() const noexcept { return ignores_stop_.load(std::memory_order_relaxed); }

  /// Whether the thread has left its carrier, with no wake-up pending. Any thread may ask.
  [[nodiscard]] bool is_parked() const noexcept { return (state_.load(std::memory_order_relaxed) & ~kHeld) == kParked; }

  /// If the thread is parked, keeps it from running until release_hold(), and sees all that it wrote before.
  [[nodiscard]] bool try_hold() noexcept;
  void release_hold() noexcept;

  /// Whether the wait blocks the platform thread, with no wake-up pending. Any thread may ask.
  [[nodiscard]] bool is_blocked() const noexcept { return state_.load(std::memory_order_relaxed) == kBlocked; }

  [[nodiscard]] WaitNode& node() noexcept { return node_; }

  /// Records that the thread has become ready now, and which thread woke it.
  [[gnu::cold]] void note_wake(std::uint64_t waker) noexcept;

  // When and by whom it was last woken, if a wait event or the scheduling delay needs that. Relaxed: the wake-up itself
  // carries them.
  std::atomic<Deadline> ready_at{kNever};
  std::atomic<std::uint64_t> waker_id{0};

 protected:
  constexpr Parker() noexcept = default;
  ~Parker() = default;

  /// Returns when has_pending_wakeup(), or for no reason. Returns false once `deadline`, in real time, has passed.
  virtual bool suspend(const Wait& wait, Deadline deadline) noexcept = 0;

  /// Makes runnable a thread whose try_commit_park() succeeded. Called once for each.
  virtual void resume() noexcept {}

  [[nodiscard]] bool has_pending_wakeup() const noexcept {
    return (state_.load(std::memory_order_relaxed) & kWakeups) != 0;
  }

  /// For whatever runs next on the carrier that the thread has left. Returns false if a wake-up came first.
  [[nodiscard]] bool try_commit_park() noexcept { return try_mark(kParked); }

  /// A suspend() that blocks the platform thread.
  bool block(Deadline deadline) noexcept;

  /// Interrupts this parker when it expires. Free for suspend() to use whenever that is given a deadline.
  [[nodiscard]] Timer& alarm() noexcept { return alarm_; }

 private:
  // A pending wake-up is one of the bits kSignalled and kInterrupted.
  //
  // 0                  -> kBlocked           the thread, as it sleeps in the kernel
  // 0                  -> kParked            its carrier, after leaving its stack
  // kParked           <-> kParked | kHeld    try_hold() and release_hold(), which resumes it if a wake-up is pending
  // anything           -> plus a wake-up     wake(), which resumes the thread if it replaced exactly kParked
  // a pending wake-up  -> 0                  the thread, consuming it
  // kBlocked           -> 0                  the thread, when the futex returned by itself
  // Invariant: a thread is resumed once for each park, and never while its stack is in use.
  static constexpr std::uint32_t kSignalled = 1;
  static constexpr std::uint32_t kInterrupted = 2;
  static constexpr std::uint32_t kWakeups = kSignalled | kInterrupted;
  static constexpr std::uint32_t kParked = 4;
  static constexpr std::uint32_t kBlocked = 8;
  static constexpr std::uint32_t kHeld = 16;

  class Alarm final : public Timer {
   public:
    Work* expire() noexcept override;

    std::atomic<bool> has_expired{false};
    Parker* parker = nullptr;
  };

  void on_stop(StopCause /*cause*/, PendingTokens& /*tokens*/) noexcept override;
  [[gnu::cold]] void report(const Wait& wait, Deadline began, Deadline deadline, WaitResult result) const noexcept;
  void wake(std::uint32_t wakeups) noexcept;

  [[nodiscard]] bool try_mark(std::uint32_t how) noexcept {
    // Release hands the saved registers to wake() and try_hold().
    std::uint32_t expected = 0;
    return state_.compare_exchange_strong(expected, how, std::memory_order_release, std::memory_order_relaxed);
  }

  [[nodiscard]] WaitResult suspend_until_done(const Wait& wait, const StopState* stop, Deadline deadline) noexcept;

  std::atomic<std::uint32_t> state_{0};
  std::atomic<WaitReason> reason_{WaitReason::kNone};
  std::atomic<bool> is_timed_{false};
  std::atomic<bool> ignores_stop_{false};
  std::atomic<const void*> object_{nullptr};
  Alarm alarm_;
  WaitNode node_{*this};
};

/// Gives the calling platform thread its parker.
Parker& init_platform_parker() noexcept;

inline Parker& current_parker() noexcept {
  StopListener* parker = current_context().parker;
  return parker != nullptr ? static_cast<Parker&>(*parker) : init_platform_parker();
}

/// Whether the thread has run past its slice, and is free to leave its carrier.
inline bool should_yield(const ThreadContext& context) noexcept {
  return context.is_virtual && bobbin_platform_locals->slice_is_over.load(std::memory_order_relaxed) &&
         context.pins == 0;
}

/// Every call that is documented to wait starts with this, holding no internal lock, even when it will not have to
/// wait. It also runs the stages that the thread has deferred, since the wait may be for one of them.
inline void yield_if_slice_is_over() noexcept {
  ThreadContext* context = own_context();
  if (context == nullptr) return;
  if (context->continuations.has_deferred()) [[unlikely]] {
    context->continuations.drain();
  }
  if (should_yield(*context)) [[unlikely]] {
    current_parker().yield();
  }
}

/// Throws Cancelled for kStopped. Otherwise returns whether the wait ended before its deadline.
inline bool in_time(WaitResult result) {
  if (result == WaitResult::kStopped) throw_cancelled();
  return result == WaitResult::kSignalled;
}

}  // namespace bobbin::detail
