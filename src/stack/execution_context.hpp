#pragma once

#include <cxxabi.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>

#include <boost/context/detail/fcontext.hpp>

#include "stack/sanitizer_fiber.hpp"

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
    std::uint64_t float_control;
  };

  /// Finds the calling platform thread's.
  void locate() noexcept {
    exceptions_ = reinterpret_cast<ExceptionGlobals*>(abi::__cxa_get_globals());
    error_number_ = &errno;
  }

  [[nodiscard]] Saved save() const noexcept {
    Saved saved{.exceptions = *exceptions_, .error_number = *error_number_, .float_control = 0};
#ifdef __aarch64__  // on x86-64, Boost.Context switches it
    asm volatile("mrs %0, fpcr" : "=r"(saved.float_control));
#endif
    return saved;
  }

  void restore(const Saved& saved) const noexcept {
    *exceptions_ = saved.exceptions;
    *error_number_ = saved.error_number;
#ifdef __aarch64__
    asm volatile("msr fpcr, %0" : : "r"(saved.float_control));
#endif
  }

 private:
  ExceptionGlobals* exceptions_ = nullptr;
  int* error_number_ = nullptr;
};

/// A stack and its suspended registers. All its switches happen on one platform thread.
class ExecutionContext {
 public:
  /// Makes it stand for the calling platform thread's own stack.
  void adopt_platform_thread() noexcept { fiber_.adopt_platform_thread(); }

  /// Has the first switch to it call `body` on `stack`. The body starts with the RuntimeState of whoever makes that
  /// switch. It calls complete_switch() first, and ends with a switch that leaves for good.
  using Transfer = boost::context::detail::transfer_t;
  void create(std::span<std::byte> stack, void (*body)(Transfer)) noexcept {
    fiber_.create(stack);
    registers_.store(boost::context::detail::make_fcontext(stack.data() + stack.size(), stack.size(), body),
                     std::memory_order_release);
  }

  /// From another context, once this one has left for good.
  void destroy() const noexcept { fiber_.destroy(registers_.load(std::memory_order_relaxed)); }

  /// Suspends the caller, whose context this is, and runs `to`.
  [[gnu::always_inline]] void switch_to(ExecutionContext& to, const RuntimeState& state,
                                        Leaving leaving = Leaving::kForNow) noexcept {
    const RuntimeState::Saved saved = state.save();
    void* const destination = to.registers_.load(std::memory_order_relaxed);
    fiber_.before_switch(to.fiber_, leaving);
    complete_switch(boost::context::detail::jump_fcontext(destination, this));
    state.restore(saved);
  }

  void complete_switch(Transfer transfer) noexcept {
    auto& from = *static_cast<ExecutionContext*>(transfer.data);
    from.registers_.store(transfer.fctx, std::memory_order_relaxed);
    fiber_.after_switch(from.fiber_);
  }

  /// Where the registers were last saved, or null before create(). Any thread may ask, and then sees what was written
  /// before create(). The answer is stale while the context runs.
  [[nodiscard]] const void* saved_registers() const noexcept { return registers_.load(std::memory_order_acquire); }

  /// Keeps LeakSanitizer from reporting what the suspended frames point to.
  void show_to_leak_check() const noexcept {
    if (const void* live = saved_registers()) fiber_.show_to_leak_check(live);
  }

 private:
  std::atomic<void*> registers_{nullptr};  // on the stack, below the frames
  [[no_unique_address]] SanitizerFiber fiber_;
};

}  // namespace bobbin::detail
