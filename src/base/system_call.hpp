#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <type_traits>

namespace bobbin::detail {

template <class T>
long as_register(T argument) noexcept {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(argument);
  } else {
    return static_cast<long>(argument);
  }
}

// The operands are plain variables, because any call between the first register variable and the instruction, such as
// one that an unoptimised build does not inline, may overwrite the registers. GCC may move a const one elsewhere.
// It is always inlined so that ThreadSanitizer records no call of it: see BlockedInKernel.
[[gnu::always_inline]] inline long enter_kernel(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0,
                                                long f = 0) noexcept {
#if defined(__x86_64__)
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  long result = number;
  asm volatile("syscall" : "+a"(result) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return result;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#else
#error "bobbin runs on x86-64 and AArch64"
#endif
}

/// Enters the kernel without libc, so that no replacement of libc's functions sees the runtime's own calls.
/// Returns the result, or the negated error number. Leaves errno alone.
template <class... Arguments>
long system_call(long number, Arguments... arguments) noexcept {
  return enter_kernel(number, as_register(arguments)...);
}

/// The error number in a failed result of system_call().
constexpr int error_of(long result) noexcept { return static_cast<int>(-result); }

}  // namespace bobbin::detail
