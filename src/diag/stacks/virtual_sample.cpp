#include "diag/stacks/virtual_sample.hpp"

#include "task/thread_name.hpp"
#include "vthread/scheduler/carrier.hpp"

namespace bobbin::detail {
namespace {

constexpr int kAttemptsToCopy = 3;

// The carrier that is running `thread`, or null.
Carrier* mounting_carrier(const ThreadControl& thread) noexcept {
  Carrier* last = thread.carrier.load(std::memory_order_acquire);
  return last != nullptr && last->heartbeat().running() == &thread ? last : nullptr;
}

// Returns false if the thread is seen to have moved meanwhile.
bool try_read(const ThreadControl& thread, VirtualSample& sample, ParkedStacks parked) {
  ThreadSnapshot& entry = sample.thread;
  const void* const saved = thread.execution.saved_registers();
  const Deadline left_at = thread.left_at.load(std::memory_order_relaxed);
  sample.carrier = mounting_carrier(thread);
  entry.is_mounted = sample.carrier != nullptr;
  entry.is_in_call = entry.is_mounted && sample.carrier->heartbeat().is_in_call();
  entry.pinned_by = thread.context.pinned_by.load(std::memory_order_relaxed);
  entry.wait = thread.wait_status();
  entry.progress = static_cast<std::uint64_t>(left_at.time_since_epoch().count());
  if (entry.is_mounted) {
    // Only a wait that blocks the carrier counts. A thread that is entering or leaving a park is shown as running.
    entry.state = thread.is_blocked() ? ThreadState::kWaiting : ThreadState::kRunning;
    const Deadline held_since = sample.carrier->heartbeat().held_since.load(std::memory_order_relaxed);
    entry.since = held_since != kNever ? std::optional(held_since) : std::nullopt;
    entry.stack_memory = thread.stack.memory();
    return !thread.is_parked();
  }
  const bool has_run = left_at != Deadline();
  entry.state = thread.is_parked() ? ThreadState::kWaiting : ThreadState::kReady;
  entry.since = has_run ? std::optional(left_at) : std::nullopt;
  if (has_run && saved != nullptr && parked == ParkedStacks::kRead) {
    sample.stack = copy_suspended_stack(saved, thread.stack.memory(), thread.compacted.words());
  }
  order_reads();
  return mounting_carrier(thread) == nullptr && thread.execution.saved_registers() == saved &&
         thread.wait_status() == entry.wait;
}

}  // namespace

VirtualSample sample_virtual_thread(const ThreadControl& thread, ParkedStacks parked) {
  VirtualSample sample{{.id = thread.context.id,
                        .name = copy_name(thread.context),
                        .executor = thread.context.executor.load(std::memory_order_acquire),
                        .state = ThreadState::kUnstarted,
                        .libc_id = libc_id_of(thread),
                        .control = &thread,
                        .ended = &thread.ended}};
  if (thread.carrier.load(std::memory_order_acquire) == nullptr) {
    sample.thread.body = thread.body.load(std::memory_order_relaxed);
    return sample;
  }
  for (int attempt = 0; attempt < kAttemptsToCopy && !try_read(thread, sample, parked); ++attempt) sample.stack = {};
  sample.thread.stack_pointer = sample.stack.registers.sp;
  return sample;
}

pid_t libc_id_of(const ThreadControl& thread) noexcept {
  if (uses_pthread_contexts) return thread.execution.kernel_id();
  const bool has_block =
      thread.carrier.load(std::memory_order_acquire) != nullptr && thread.compacted.words() == nullptr;
  return has_block ? thread.stack.block().id() : 0;
}

}  // namespace bobbin::detail
