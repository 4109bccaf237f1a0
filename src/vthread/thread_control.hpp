#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/park/detail/completion.hpp>
#include <bobbin/task/detail/work.hpp>

#include "park/parker.hpp"
#include "stack/execution_context.hpp"
#include "stack/frozen_frames.hpp"
#include "stack/stack_pool.hpp"

namespace bobbin::detail {

class Carrier;
class Roster;

/// The order in which fresh threads came to a roster.
using Ticket = std::uint64_t;

/// A resident's place among those whose stacks may have pages to spare.
struct Unswept : ListNode<Unswept> {};

/// All that the runtime keeps of a virtual thread, which is in turn
///   fresh:      in one roster after another, with no stack;
///   a resident: admitted by one carrier, which begins it and alone runs it;
///   ended:      kept only for its handle.
/// One that may migrate is fresh again, with its stack, whenever it is ready to run.
class ThreadControl final : public Parker, public ListNode<ThreadControl>, public Unswept, public BlockAllocated {
 public:
  explicit ThreadControl(StackClass stack_class) noexcept;
  ~ThreadControl();

  /// Called by the handle and by the carrier; the last call frees it.
  void release() noexcept {
    // Acquire and release order the first caller's uses before the destructor.
    if (owners_.load(std::memory_order_acquire) == 1 || owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      delete this;
    }
  }

  /// The thread's whole life on its own stack.
  void run_body() noexcept;

  void yield() noexcept override;

  using Parker::try_mark_unmounted;

  [[nodiscard]] bool has_begun() const noexcept { return stack.slab != nullptr; }
  [[nodiscard]] bool may_migrate() const noexcept { return context.may_migrate.load(std::memory_order_relaxed); }

  /// Asks for all that beginning it will touch.
  void prefetch() const noexcept {
    for (std::size_t offset = 0; offset < sizeof *this; offset += kCacheLine) {
      __builtin_prefetch(reinterpret_cast<const std::byte*>(this) + offset);
    }
  }

  /// One more release() is needed. For whoever holds the lock of its roster.
  void retain() noexcept { owners_.fetch_add(1, std::memory_order_relaxed); }

  // For any thread.
  StopState stop;
  Completion ended;
  ThreadContext context;            // owns its name
  std::atomic<Deadline> left_at{};  // when it last left its carrier, to within a tick of the watchdog
  std::atomic<const ThreadControl*> lent_to{nullptr};  // a child that it has joined without parking

  // For its carrier. What a switch touches lies together.
  Carrier* carrier = nullptr;
  ThreadControl* next_ready = nullptr;  // a waker on another platform thread writes it as it posts to the inbox
  ExecutionContext registers;
  Ticket ticket = 0;         // its roster's while it is fresh; after a yield, the first that came after it
  bool is_prepared = false;  // another thread may switch straight to it
  bool runs_for_joiner = false;
  const StackClass stack_size;
  bool is_compact = false;
  std::uint8_t patience_doublings = 0;

  // Written under the lock of its roster.
  bool is_unswept = false;
  bool is_placed = false;    // it has been moved once, and is not handed on again
  bool has_yielded = false;  // a migrant's, set before it is queued
  std::atomic<const Roster*> fresh_in{nullptr};
  FrozenFrames frozen;

  Work* body = nullptr;
  Stack stack;

 private:
  bool suspend(Deadline deadline) noexcept override;
  void suspend_as_migrant(Deadline deadline) noexcept;
  void resume() noexcept override;
  [[nodiscard]] bool must_keep_carrier() const noexcept;

  std::atomic<std::uint32_t> owners_{2};
};

/// Throws std::invalid_argument for a ThreadOptions::stack_size that is out of range.
[[nodiscard]] StackClass checked_stack_class(std::size_t size);

/// The calling virtual thread, or null. Safe in a signal handler.
inline ThreadControl* current_virtual_thread() noexcept {
  const ThreadContext* context = mounted_context();
  return context != nullptr && context->is_virtual ? static_cast<ThreadControl*>(context->parker) : nullptr;
}

}  // namespace bobbin::detail
