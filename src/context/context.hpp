#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <span>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/immovable.hpp>

#include "base/platform.hpp"
#include "context/context_kind.hpp"
#include "context/glibc/thread_block.hpp"
#include "context/switch.hpp"

namespace bobbin::detail {

class Context;
struct Baton;

/// The three steps of a context's life. Each runs on the context, with the argument that it was created with.
struct Routine {
  void (*run)(void*) noexcept;

  /// Runs after the thread's `thread_local` variables and the values of its keys have been destroyed.
  void (*finish)(void*) noexcept;

  /// Returns the context that is to run next. It must not allocate.
  Context& (*leave)(void*) noexcept;
};

/// A thread as libc and the processor know it: a stack, registers and thread-local storage. Of the contexts that share
/// a carrier, one runs at a time, and has the carrier's PlatformLocals. A suspended one may be resumed from any
/// carrier.
///
/// `uses_pthread_contexts` says whether it is switched or a pthread. Either way, its thread-local storage is its own.
class Context : Immovable {
 public:
  Context() noexcept = default;
  ~Context();

  /// Makes this the context of a carrier's own platform thread. Throws std::bad_alloc.
  void create_for_carrier();

  /// Binds it to the calling platform thread, which must have opened its PlatformLocals.
  void attach_platform_thread() noexcept;

  /// The routine starts with the first switch to this context. `block` must be newly created or reset.
  void create_switched(std::span<std::byte> stack, glibc::ThreadBlock block, FloatingPointMode mode,
                       const Routine& routine, void* argument) noexcept;

  /// The same for the fallback, whose thread glibc puts in `memory`. Throws std::system_error and std::bad_alloc.
  void create_pthread(std::span<std::byte> memory, const Routine& routine, void* argument);

  /// For a carrier's own context, after this one has ended: waits until its pthread no longer uses the stack.
  void await_end_of_pthread() const noexcept;

  /// Suspends the caller, whose context this is, and runs `to`.
  [[gnu::always_inline]] void switch_to(Context& to) noexcept {
    if (uses_pthread_contexts) [[unlikely]] {
      pass_baton_and_wait(to);
      return;
    }
    glibc::move_to_block(thread_pointer_, to.thread_pointer_);
    bobbin_switch_stack(&registers_, to.registers_.load(std::memory_order_relaxed));
  }

  /// Prefetches the cache lines that a switch to this context will touch, including `stack_lines` of its stack.
  void prefetch(std::size_t stack_lines) const noexcept {
    const auto* saved = static_cast<const std::byte*>(registers_.load(std::memory_order_relaxed));
    if (saved == nullptr) return;
    for (std::size_t line = 0; line < stack_lines; ++line) __builtin_prefetch(saved + (line * kCacheLine));
    __builtin_prefetch(&glibc::at(thread_pointer_, glibc::layout.per_carrier_words[0]));
    __builtin_prefetch(&glibc::at(thread_pointer_, glibc::layout.per_carrier_words[1]));
  }

  void prefetch_block() const noexcept {
    if (!uses_pthread_contexts) glibc::prefetch_block(thread_pointer_);
  }

  /// Where its SavedRegisters were last stored, or null. Thread-safe, but stale while the context runs.
  [[nodiscard]] const void* saved_registers() const noexcept { return registers_.load(std::memory_order_acquire); }

  /// Of a pthread context, once its thread has started. Otherwise 0.
  [[nodiscard]] pid_t kernel_id() const noexcept;

 private:
  static void enter(const Routine* routine, void* argument) noexcept;
  static void* enter_pthread(void* baton) noexcept;
  static void end_pthread(void* baton) noexcept;
  void pass_baton_and_wait(Context& to) noexcept;

  std::atomic<void*> registers_{nullptr};  // on the stack, below the frames
  // NOLINTBEGIN(readability-identifier-naming): they are private
  union {
    std::uintptr_t thread_pointer_ = 0;
    Baton* baton_;  // owned
  };
  // NOLINTEND(readability-identifier-naming)
};

/// Runs `call` on the carrier's own thread block, for a libc function that passes the caller's thread id to the kernel.
/// The caller must be pinned. `call` sees the carrier's errno and thread-local variables, and must not throw.
void as_carrier(FunctionRef<void()> call) noexcept;

}  // namespace bobbin::detail
