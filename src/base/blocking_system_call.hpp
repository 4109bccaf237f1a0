#pragma once

#include <bobbin/base/detail/immovable.hpp>

#include "base/platform.hpp"
#include "base/system_call.hpp"

// ThreadSanitizer defers a signal's handler until the thread's next atomic operation or intercepted call, unless it
// knows that the thread is blocked. It does not see an inline system call, so a thread could sleep for ever with a
// handler still to run. Its annotations for futex() tell it, and serve for any call since it ignores their arguments.

#ifdef BOBBIN_THREAD_SANITIZER
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the sanitizer's names
extern "C" {
// Weak, because its runtime has them only since LLVM 19.
[[gnu::weak]] void __sanitizer_syscall_pre_impl_futex(long, long, long, long, long, long);
[[gnu::weak]] void __sanitizer_syscall_post_impl_futex(long, long, long, long, long, long, long);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#endif

namespace bobbin::detail {

/// Lets ThreadSanitizer run handlers at once while it lives. A handler would re-enter the sanitizer if instrumented
/// code ran meanwhile, so work out the call's arguments first. In other builds it does nothing.
class [[nodiscard]] BlockedInKernel : Immovable {
 public:
#ifdef BOBBIN_THREAD_SANITIZER
  [[gnu::always_inline]] BlockedInKernel() noexcept {
    if (__sanitizer_syscall_pre_impl_futex != nullptr) __sanitizer_syscall_pre_impl_futex(0, 0, 0, 0, 0, 0);
  }
  [[gnu::always_inline]] ~BlockedInKernel() {
    if (__sanitizer_syscall_post_impl_futex != nullptr) __sanitizer_syscall_post_impl_futex(0, 0, 0, 0, 0, 0, 0);
  }
#endif
};

inline long block_in_kernel(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0,
                            long f = 0) noexcept {
  [[maybe_unused]] const BlockedInKernel blocked;
  return enter_kernel(number, a, b, c, d, e, f);
}

/// system_call(), for a call that may block for long.
template <class... Arguments>
long blocking_system_call(long number, Arguments... arguments) noexcept {
  return block_in_kernel(number, as_register(arguments)...);
}

}  // namespace bobbin::detail
