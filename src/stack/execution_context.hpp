#pragma once

#include <cxxabi.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <span>

#include "stack/sanitizer_fiber.hpp"
#include "stack/switch.hpp"

namespace bobbin::detail {

/// What libc and the C++ runtime keep for each platform thread, and what each context must nevertheless have to itself.
/// Without its own exception globals, one would rethrow another's exception.
class RuntimeState {
  // __cxa_eh_globals, as the Itanium C++ ABI lays it out.
  struct ExceptionGlobals {
    void* caught;
    unsigned uncaught;
  };

 public:
  struct Saved {
    ExceptionGlobals exceptions;
    int error_number;
  };

  /// Finds the calling platform thread's.
  void locate() noexcept {
    exceptions_ = reinterpret_cast<ExceptionGlobals*>(abi::__cxa_get_globals());
    error_number_ = &errno;
  }

  [[nodiscard]] Saved save() const noexcept { return {.exceptions = *exceptions_, .error_number = *error_number_}; }

  void restore(const Saved& saved) const noexcept {
    *exceptions_ = saved.exceptions;
    *error_number_ = saved.error_number;
  }

 private:
  ExceptionGlobals* exceptions_ = nullptr;
  int* error_number_ = nullptr;
};

/// What makes a stack call `body` when it is first switched to, with the floating-point mode of whoever made this.
/// It holds no address of the stack, so one serves for all.
class FirstFrame {
 public:
  /// The body calls complete_switch() first, and ends with leave_for_good().
  explicit FirstFrame(void (*body)(Transfer)) noexcept;

  /// Returns where the registers are.
  [[nodiscard]] void* put_on(std::span<std::byte> stack) const noexcept {
    return std::memcpy(stack.last(sizeof registers_).data(), &registers_, sizeof registers_);
  }

 private:
  SavedRegisters registers_{};
};

/// A stack and its suspended registers.
class ExecutionContext {
 public:
  /// Makes it stand for the calling platform thread's own stack.
  void adopt_platform_thread() noexcept { fiber_.adopt_platform_thread(); }

  /// It starts with the RuntimeState of whoever first switches to it.
  void create(std::span<std::byte> stack, const FirstFrame& frame) noexcept {
    fiber_.create(stack);
    registers_.store(frame.put_on(stack), std::memory_order_release);
  }

  /// From another context, once this one has left for good.
  void destroy() const noexcept { fiber_.destroy(registers_.load(std::memory_order_relaxed)); }

  /// Suspends the caller, whose context this is, and runs `to`. The same platform thread has to resume it.
  [[gnu::always_inline]] void switch_to(ExecutionContext& to, const RuntimeState& state) noexcept {
    const RuntimeState::Saved saved = state.save();
    switch_registers_to(to);
    state.restore(saved);
  }

  /// The same, for a caller that sees to its RuntimeState itself. Any platform thread may resume it.
  [[gnu::always_inline]] void switch_registers_to(ExecutionContext& to) noexcept {
    void* const destination = to.registers_.load(std::memory_order_relaxed);
    fiber_.before_switch(to.fiber_, Leaving::kForNow);
    complete_switch(bobbin_switch_stack(destination, this));
  }

  /// The last switch. It makes no call, since no return would match that.
  [[gnu::always_inline]] void leave_for_good(ExecutionContext& to) noexcept {
    void* const destination = to.registers_.load(std::memory_order_relaxed);
    fiber_.before_switch(to.fiber_, Leaving::kForGood);
#ifdef __x86_64__
    asm volatile("jmp *bobbin_switch_stack@GOTPCREL(%%rip)" : : "D"(destination), "S"(this) : "memory");
#else
    bobbin_switch_stack(destination, this);
#endif
  }

  /// Asks for the cache lines that a switch to it will need, if it has been created.
  void prefetch() const noexcept {
    const auto* saved = static_cast<const std::byte*>(registers_.load(std::memory_order_relaxed));
    if (saved == nullptr) return;
    for (std::size_t line = 0; line < 3; ++line) __builtin_prefetch(saved + (line * kCacheLine));
  }

  void complete_switch(Transfer transfer) noexcept {
    auto& from = *static_cast<ExecutionContext*>(transfer.data);
    from.registers_.store(transfer.registers, std::memory_order_release);  // for saved_registers()
    fiber_.after_switch(from.fiber_);
  }

  /// Where the registers were last saved, or null before create(). Any thread may ask, and then sees what was written
  /// before create(). The answer is stale while the context runs.
  [[nodiscard]] const void* saved_registers() const noexcept { return registers_.load(std::memory_order_acquire); }

  /// Keeps LeakSanitizer from reporting what the suspended frames point to. `copy` is where they are kept, if not on
  /// their stack.
  void show_to_leak_check(const void* copy) const noexcept {
    if (const void* live = saved_registers()) fiber_.show_to_leak_check(live, copy != nullptr ? copy : live);
  }

 private:
  std::atomic<void*> registers_{nullptr};  // on the stack, below the frames
  [[no_unique_address]] SanitizerFiber fiber_;
};

}  // namespace bobbin::detail
