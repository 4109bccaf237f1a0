#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/park/detail/completion.hpp>
#include <bobbin/task/detail/work.hpp>

#include "context/context.hpp"
#include "park/parker.hpp"
#include "stack/compacted_frames.hpp"
#include "stack/stack_pool.hpp"
#include "trace/pin_reason.hpp"

namespace bobbin::detail {

class Carrier;
class RegistryShard;
class RunQueue;
class SchedulerCore;

// The links for the three lists that a thread can be in.
struct InRunQueue : ListNode<InRunQueue> {};
struct InRegistry : ListNode<InRegistry> {};
struct InSweepQueue : ListNode<InSweepQueue> {};

/// A virtual thread's control block. From its start to its end the thread is in its scheduler's registry, and is
///
///   unstarted  in a run queue, with a credit for a stack but no stack
///   running    on the carrier that took it from a queue
///   parked     in no queue: whoever wakes it puts it in one. The parker has those states
///   ready      in a run queue again, having been woken or having yielded
///
/// Once it has ended it is kept only for its handle.
class ThreadControl final : public Parker,
                            public InRunQueue,
                            public InRegistry,
                            public InSweepQueue,
                            public BlockAllocated {
 public:
  ThreadControl(SchedulerCore& home, StackClass stack_class) noexcept;
  ~ThreadControl() {
    if (context.owns_name) delete context.name;
  }

  /// Called by the handle and by the carrier; the last call frees it.
  void release() noexcept {
    // Acquire and release order the first caller's uses before the destructor.
    if (owners_.load(std::memory_order_acquire) == 1 || owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      delete this;
    }
  }

  // For the thread itself.

  [[nodiscard]] Carrier& own_carrier() const noexcept { return *carrier.load(std::memory_order_relaxed); }

  /// Has `work` run once the thread's thread-local variables have been destroyed.
  void run_last(Work& work) noexcept { body.store(&work, std::memory_order_relaxed); }

  void run_body() noexcept;

  // These use the scheduler, and are defined in scheduler/parking.cpp.

  void yield() noexcept override;

  /// For a thread that is about to join `other`: if that is in a run queue and has not yielded, it runs next here.
  void run_next(ThreadControl& other) noexcept;

  using Parker::try_commit_park;

  /// Prefetches the whole control block.
  void prefetch() const noexcept {
    for (std::size_t offset = 0; offset < sizeof *this; offset += kCacheLine) {
      __builtin_prefetch(reinterpret_cast<const std::byte*>(this) + offset);
    }
  }

  // The fields that a switch touches are kept together. Diagnostics may read the atomics, relaxed, from any thread.
  Context execution;
  std::atomic<Carrier*> carrier{nullptr};  // that it runs on or last ran on; null while it is unstarted
  std::atomic<Deadline> left_at{};         // when it last left a carrier, to within a tick of the watchdog
  std::atomic<RunQueue*> queue{nullptr};   // that it is in; this and the next are written under its lock
  std::uint32_t ticket = 0;                // its order of arrival in that queue
  bool has_yielded = false;                // written only while it is in no queue
  bool is_in_sweep_queue = false;  // written under its shard's lock, by the thread or by the sweeper that holds it
  std::uint8_t delay_weight = 0;   // if its wait since `ready_at` is a sample, how many waits that stands for
  const StackClass stack_size;
  CompactedFrames compacted;
  SchedulerCore& scheduler;

  ThreadContext context;
  StopState stop;
  Completion ended;
  RegistryShard* shard = nullptr;
  std::atomic<Work*> body{nullptr};
  Stack stack;
  FloatingPointMode first_mode = FloatingPointMode::of_caller();
  bool is_compact = false;
  std::uint8_t idle_time_doublings = 0;
  std::uint16_t libc_pins = 0;                          // how many of `context.pins` the hooks have added
  std::atomic<PinReason> pin_reason{PinReason::kNone};  // the outermost pin's; relaxed, since it is only reported

 private:
  bool suspend(const Wait& wait, Deadline deadline) noexcept override;
  void resume() noexcept override;
  CallStart begin_call(Blocking blocking, OnStop on_stop) noexcept override;
  void end_call() noexcept override;
  void begin_pinned_wait() noexcept override;
  void end_pinned_wait() noexcept override;

  std::optional<Blocking> blocking_call_;  // the BlockingCall that it is in
  std::atomic<std::uint16_t> owners_{2};
};

/// The memory for the frames of a thread that has begun.
[[nodiscard]] std::span<std::byte> stack_of(const ThreadControl& thread) noexcept;

/// The calling virtual thread, or null. Safe in a signal handler.
inline ThreadControl* current_virtual_thread() noexcept {
  const ThreadContext* context = own_context();
  return context != nullptr && context->is_virtual ? static_cast<ThreadControl*>(context->parker) : nullptr;
}

}  // namespace bobbin::detail
