#pragma once

#include <cstdint>

namespace bobbin::detail {

/// The register through which the calling thread finds its thread-local storage. Compilers assume that it never
/// changes, so their builtin for reading it could return a value from before a switch.
[[gnu::always_inline]] inline std::uintptr_t read_thread_pointer() noexcept {
  std::uintptr_t pointer = 0;
#ifdef __x86_64__
  asm volatile("movq %%fs:0, %0" : "=r"(pointer));  // by the ABI, the first word there holds its own address
#else
  asm volatile("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
  return pointer;
}

}  // namespace bobbin::detail
