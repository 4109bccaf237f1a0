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

/// The life of a context. Each step runs on it, and is given the argument that it was created with.
struct Routine {
  void (*run)(void*) noexcept;

  /// Once the thread's `thread_local` variables and the values of its keys have been destroyed.
  void (*finish)(void*) noexcept;

  /// Returns the context that is to run next. It must not allocate.
  Context& (*leave)(void*) noexcept;
};

/// A thread as libc and the processor know it: a stack, registers and thread-local storage. Of the contexts that share
/// a carrier, one runs at a time, and has the carrier's PlatformLocals. A suspended one may be resumed from any
/// carrier.
///
/// It is switched or a pthread, as uses_pthread_contexts says. There is no kind that shares thread-local storage.
class Context : Immovable {
 public:
  Context() noexcept = default;
  ~Context();

  /// Lets it stand for a platform thread. Throws std::bad_alloc.
  void create_for_carrier();

  /// Has it stand for the calling one, which has opened its PlatformLocals.
  void attach_platform_thread() noexcept;

  /// The routine starts with the first switch to it. `block` is as good as new.
  void create_switched(std::span<std::byte> stack, glibc::ThreadBlock block, FloatingPointMode mode,
                       const Routine& routine, void* argument) noexcept;

  /// The same for the fallback, whose thread glibc puts in `memory`. Throws std::system_error and std::bad_alloc.
  void create_pthread(std::span<std::byte> memory, const Routine& routine, void* argument);

  /// From a carrier's own context, once this one has left for good: waits until its memory is free.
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

  /// Asks for the cache lines that a switch to it will need, with `stack_lines` of its stack.
  void prefetch(std::size_t stack_lines) const noexcept {
    const auto* saved = static_cast<const std::byte*>(registers_.load(std::memory_order_relaxed));
    if (saved == nullptr) return;
    for (std::size_t line = 0; line < stack_lines; ++line) __builtin_prefetch(saved + (line * kCacheLine));
    __builtin_prefetch(&glibc::at(thread_pointer_, glibc::layout.handed_on[0]));
    __builtin_prefetch(&glibc::at(thread_pointer_, glibc::layout.handed_on[1]));
  }

  /// Where its SavedRegisters were last put, or null. Any thread may ask. The answer is stale while the context runs.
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

/// Runs `call` under the identity of the carrier's platform thread, for a call of libc's that tells the kernel who the
/// caller is. The caller is pinned. `call` sees the carrier's errno and thread-local variables, and must not throw.
void as_carrier(FunctionRef<void()> call) noexcept;

}  // namespace bobbin::detail
