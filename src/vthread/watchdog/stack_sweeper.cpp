#include "vthread/watchdog/stack_sweeper.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <span>

#include "base/futex.hpp"
#include "base/platform_thread.hpp"
#include "context/glibc/thread_list.hpp"
#include "stack/frame_walk.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenRounds{500};
constexpr std::chrono::seconds kLeastIdleTime{1};
constexpr std::uint8_t kMostDoublings = 4;
constexpr std::size_t kThreadsAtOnce = 64;
constexpr std::size_t kBatchesPerStep = 16;

constinit std::atomic<std::uint32_t> is_requested{0};  // a futex

// In other waits, bobbin itself may touch the parked stack: a queue's taker moves an item out of a putter's frame.
bool may_compact(const ThreadControl& thread) noexcept {
  const WaitReason reason = thread.wait_reason();
  const bool is_safe_wait = reason == WaitReason::kSleep || reason == WaitReason::kReadable ||
                            reason == WaitReason::kWritable || reason == WaitReason::kDescriptors;
  return thread.is_compact && is_safe_wait && !thread.context.shares_stack;
}

bool try_hold_if_idle(ThreadControl& thread, Deadline time) noexcept {
  const auto idle_time = kLeastIdleTime * (1 << thread.idle_time_doublings);
  return time - thread.left_at.load(std::memory_order_relaxed) >= idle_time && thread.try_hold();
}

// Returns whether the thread has been compacted, in which case the caller seals its pages.
bool sweep(ThreadControl& thread) noexcept {
  const Stack& stack = thread.stack;
  const void* live = thread.execution.saved_registers();
  if (!stack.contains(live)) return false;  // it parked inside a coroutine that has a stack of its own
  const bool has_unused_pages = stack.slab->has_pages_below(stack.slot, live);
  if ((!has_unused_pages && !may_compact(thread)) || !is_lowest_frame(stack, live)) return false;
  if (has_unused_pages) stack.slab->release_below(stack.slot, live);
  return may_compact(thread) && thread.compacted.try_compact(stack, live);
}

// A thread whose pages cannot be sealed still counts as compacted, and is restored as usual.
void sweep_batch(RegistryShard& shard, std::size_t count) noexcept {
  std::array<ThreadControl*, kThreadsAtOnce> held{};
  std::size_t size = 0;
  shard.take_from_sweep_queue(count, [&, time = real_now()](ThreadControl& thread) {
    if (!try_hold_if_idle(thread, time)) return false;
    // Back off, or a thread that wakes every few seconds would fault its pages back in each time.
    if (!thread.is_compact && thread.idle_time_doublings < kMostDoublings) ++thread.idle_time_doublings;
    held[size++] = &thread;
    return true;
  });
  std::size_t compacted = 0;
  for (ThreadControl* thread : std::span(held).first(size)) {
    if (sweep(*thread)) {
      held[compacted++] = thread;
    } else {
      thread->release_hold();
    }
  }
  const bool may_seal = compacted > 0 && glibc::await_list_readers();
  for (ThreadControl* thread : std::span(held).first(compacted)) {
    const Stack& stack = thread->stack;
    const auto seal = [&] { static_cast<void>(stack.slab->try_seal(stack.slot, thread->execution.saved_registers())); };
    if (may_seal) shard.with_lock(seal);  // a dump may be reading the stack
    thread->release_hold();
  }
}

// Works in steps, since dumps and ~Scheduler() wait for inspect_each(). Returns whether any thread is still queued.
bool sweep_schedulers() {
  bool is_any_left = false;
  for (std::size_t done = 0, longest = 1; done < longest; done += kBatchesPerStep * kThreadsAtOnce) {
    if (done > 0) pause_platform_thread(std::chrono::microseconds(50));
    is_any_left = false;
    SchedulerCore::inspect_each([&](SchedulerCore& scheduler) {
      for (RegistryShard& shard : scheduler.registry().shards()) {
        if (done == 0) longest = std::max(longest, shard.sweep_queue_size());
        for (std::size_t left = std::min(shard.sweep_queue_size(), kBatchesPerStep * kThreadsAtOnce); left > 0;) {
          const std::size_t count = std::min(left, kThreadsAtOnce);
          sweep_batch(shard, count);
          left -= count;
        }
        is_any_left |= shard.sweep_queue_size() != 0;
      }
    });
  }
  return is_any_left;
}

// Returns whether there is more to do later.
bool sweep_everything() noexcept try {
  const bool has_threads = sweep_schedulers();
  for (;;) {
    const Deadline time = real_now();
    if (const Deadline next = StackPool::trim_all(time); next > time) return has_threads || next != kNever;
  }
} catch (const std::bad_alloc&) {
  return true;
}

[[noreturn]] void keep_sweeping() noexcept {
  for (bool has_more = false;; has_more = sweep_everything()) {
    while (!has_more && is_requested.load() == 0) futex_wait(is_requested, 0);
    pause_platform_thread(kTimeBetweenRounds);
    is_requested.store(0);
  }
}

}  // namespace

void start_stack_sweeper() {
  static constinit bool runs = false;
  if (!runs) start_background_thread("bobbin-sweeper", keep_sweeping);
  runs = true;
}

void request_sweep() noexcept {
  if (is_requested.load() == 0 && is_requested.exchange(1) == 0) futex_wake(is_requested);
}

}  // namespace bobbin::detail
