#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/park/detail/completion.hpp>
#include <bobbin/task/detail/work.hpp>

#include "park/parker.hpp"
#include "stack/execution_context.hpp"
#include "stack/stack_pool.hpp"

namespace bobbin::detail {

class Carrier;
class Roster;

/// The order in which fresh threads came to a roster.
using Ticket = std::uint64_t;

/// All that the runtime keeps of a virtual thread, which is in turn
///   fresh:      in one roster after another, with no stack;
///   a resident: admitted by one carrier, which begins it and alone runs it;
///   ended:      kept only for its handle.
class ThreadControl final : public Parker, public ListNode<ThreadControl>, public BlockAllocated {
 public:
  explicit ThreadControl(StackClass stack_class) noexcept;
  ~ThreadControl();

  /// Called by the handle and by the carrier; the second call frees it.
  void release() noexcept {
    // Acquire and release order the first caller's uses before the destructor.
    if (owners_.load(std::memory_order_acquire) == 1 || owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      delete this;
    }
  }

  /// The thread's whole life on its own stack.
  void run_body() noexcept;

  void yield() noexcept override;

  [[nodiscard]] bool has_begun() const noexcept { return stack.slab != nullptr; }

  // For any thread.
  StopState stop;
  Completion ended;

  // Under the lock of its roster while it is fresh.
  std::atomic<const Roster*> fresh_in{nullptr};  // also read without, to compare
  Ticket ticket = 0;                             // of a resident that has yielded: the first that came after it
  bool is_placed = false;                        // it has been moved once, and is not handed on again

  std::atomic<Deadline> left_at{};  // when it last left its carrier, to within a tick of the watchdog

  // For its carrier.
  bool runs_for_joiner = false;
  const StackClass stack_size;
  Work* body = nullptr;
  Carrier* carrier = nullptr;
  ThreadControl* next_ready = nullptr;  // a waker on another platform thread writes it as it posts to the inbox
  Stack stack;
  ExecutionContext registers;
  ThreadContext context;  // owns its name

 private:
  bool suspend(Deadline deadline) noexcept override;
  void resume() noexcept override;
  [[nodiscard]] bool must_keep_carrier() const noexcept;

  std::atomic<std::uint32_t> owners_{2};
};

/// Throws std::invalid_argument for a ThreadOptions::stack_size that is out of range.
[[nodiscard]] StackClass checked_stack_class(std::size_t size);

/// The calling virtual thread, or null. Safe in a signal handler.
inline ThreadControl* current_virtual_thread() noexcept {
  const ThreadContext* context = mounted_context;
  return context != nullptr && context->is_virtual ? static_cast<ThreadControl*>(context->parker) : nullptr;
}

}  // namespace bobbin::detail
