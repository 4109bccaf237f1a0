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

/// What a stack is told when it is switched to.
struct Transfer {
  void* registers;  // the SavedRegisters of the stack that was left
  void* data;
};

extern "C" {

/// Suspends the caller, and resumes the stack whose SavedRegisters are at `to`.
Transfer bobbin_switch_stack(void* to, void* data) noexcept;

/// Never called: it is the return address at which an unwinder stops. If it is the `pc` of the stack that a switch
/// resumes, the switch calls the `void(Transfer)` in `general[0]` instead of returning.
void bobbin_stack_base() noexcept;

}  // extern "C"

}  // namespace bobbin::detail
