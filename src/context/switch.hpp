#pragma once

#include <array>
#include <cstdint>

// The switch from one stack to another. It is bobbin's own because dumps and tools/gdb/bobbin-gdb.py read the saved
// registers. Boost.Context keeps that layout private, and it differs with Boost's version and build options.

namespace bobbin::detail {

/// What a switch leaves at the low end of a suspended stack: all that the ABI makes a called function preserve.
#ifdef __x86_64__
struct SavedRegisters {
  std::uint32_t mxcsr;
  std::uint16_t x87_control;
  std::array<std::uintptr_t, 5> general;  // rbx, r12 to r15
  std::uintptr_t fp;
  std::uintptr_t pc;
};
#else
struct SavedRegisters {
  std::uint64_t fpcr;
  std::uint64_t padding;
  std::array<std::uint64_t, 8> floating;   // d8 to d15
  std::array<std::uintptr_t, 10> general;  // x19 to x28
  std::uintptr_t fp;
  std::uintptr_t pc;
};
#endif

/// The control bits of floating-point arithmetic, such as the rounding mode.
struct FloatingPointMode {
  [[nodiscard]] static FloatingPointMode of_caller() noexcept {
#ifdef __x86_64__
    std::uint32_t mxcsr = 0;
    std::uint16_t x87_control = 0;
    asm volatile("stmxcsr %0; fnstcw %1" : "=m"(mxcsr), "=m"(x87_control));
    return {mxcsr | (std::uint32_t{x87_control} << 16U)};
#else
    std::uint64_t fpcr = 0;
    asm volatile("mrs %0, fpcr" : "=r"(fpcr));
    return {static_cast<std::uint32_t>(fpcr)};
#endif
  }

  void put_in(SavedRegisters& registers) const noexcept {
#ifdef __x86_64__
    registers.mxcsr = bits & UINT16_MAX;
    registers.x87_control = static_cast<std::uint16_t>(bits >> 16U);
#else
    registers.fpcr = bits;
#endif
  }

  std::uint32_t bits = 0;
};

extern "C" {

/// Suspends the caller, stores where its SavedRegisters are in `*from`, and resumes the stack that has them at `to`.
void bobbin_switch_stack(void* from, void* to) noexcept;

/// Never called: it is the return address at which an unwinder stops. If it is the `pc` of the stack that a switch
/// resumes, the switch calls `general[0](general[1], general[2])` instead of returning.
void bobbin_stack_base() noexcept;

/// Calls `function(argument)` on the same stack, with the caller's registers saved as for a switch.
void bobbin_call_suspended(void* from, void (*function)(void*), void* argument) noexcept;

/// Calls `function(argument)` on the caller's stack, but an unwinder that starts there goes on into the suspended stack
/// that has its SavedRegisters at `saved`.
void bobbin_call_on_behalf(const void* saved, void (*function)(void*), void* argument) noexcept;

}  // extern "C"

}  // namespace bobbin::detail
