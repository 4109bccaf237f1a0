#include "vthread/stack_sweeper.hpp"

#include <atomic>
#include <chrono>

#include "base/clock.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenRounds{500};
constexpr std::chrono::microseconds kStepLength{200};
constexpr std::chrono::seconds kLeastPatience{1};
constexpr std::uint8_t kMostDoublings = 4;

constinit std::atomic<bool> freezes{true};

// In the other waits, bobbin itself may reach into the stack: a taker moves an item out of a putter's frame.
bool may_freeze_in(WaitReason reason) noexcept {
  return reason == WaitReason::kSleep || reason == WaitReason::kReadable || reason == WaitReason::kWritable ||
         reason == WaitReason::kDescriptors;
}

// Returns whether there is no more to do until the thread has run again.
bool try_sweep(ThreadControl& thread, Deadline time) noexcept {
  const auto patience = kLeastPatience * (1 << thread.patience_doublings);
  if (!thread.is_unmounted() || time - thread.left_at.load(std::memory_order_relaxed) < patience) return false;
  const void* live = thread.registers.saved_registers();
  if (!thread.stack.contains(live)) return true;  // it parked inside a coroutine that has a stack of its own

  thread.stack.slab->release_below(thread.stack.slot, live);
  if (!thread.is_compact) {
    // One that wakes every few seconds would otherwise pay for its pages each time.
    if (thread.patience_doublings < kMostDoublings) ++thread.patience_doublings;
  } else if (may_freeze_in(thread.wait_reason()) && !thread.context.has_lent_stack &&
             freezes.load(std::memory_order_relaxed)) {
    thread.frozen.freeze(thread.stack, live);
    thread.is_prepared = false;
  }
  return true;
}

}  // namespace

void StackSweeper::take_step() noexcept {
  const Deadline start = real_now();
  if (left_in_round_ == 0) {
    left_in_round_ = roster_.unswept();
    next_round_ = start + kTimeBetweenRounds;
  }
  for (; left_in_round_ > 0 && real_now() - start < kStepLength; --left_in_round_) {
    if (!roster_.sweep_next([&](ThreadControl& thread) { return try_sweep(thread, start); })) left_in_round_ = 1;
  }
}

void StackSweeper::stop_freezing() noexcept { freezes.store(false, std::memory_order_relaxed); }

}  // namespace bobbin::detail
