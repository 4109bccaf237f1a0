#include "stack/execution_context.hpp"

namespace bobbin::detail {

FirstFrame::FirstFrame(void (*body)(Transfer)) noexcept {
  registers_.general[0] = reinterpret_cast<std::uintptr_t>(body);
  registers_.pc = reinterpret_cast<std::uintptr_t>(bobbin_stack_base);
#ifdef __x86_64__
  asm volatile("stmxcsr %0; fnstcw %1" : "=m"(registers_.mxcsr), "=m"(registers_.x87_control));
#else
  asm volatile("mrs %0, fpcr" : "=r"(registers_.fpcr));
#endif
}

}  // namespace bobbin::detail
