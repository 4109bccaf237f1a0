#include "hooks/cancellation_point.hpp"

#include <linux/futex.h>
#include <pthread.h>

#include "base/system_call.hpp"

namespace bobbin::detail {

// As in glibc, cancellation is asynchronous around the system call alone. Unwinding may start at any instruction here,
// which works only in a function with nothing to clean up: keep it so, and out of line.
[[gnu::noinline]] long futex_wait_cancellably(const void* word, int operation, std::uint32_t expected,
                                              const timespec* until) {
  int usual = PTHREAD_CANCEL_DEFERRED;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &usual);  // NOLINT(concurrency-thread-canceltype-asynchronous)
  const long result = enter_kernel(SYS_futex, reinterpret_cast<long>(word), operation, expected,
                                   reinterpret_cast<long>(until), 0, FUTEX_BITSET_MATCH_ANY);
  pthread_setcanceltype(usual, nullptr);
  return result;
}

}  // namespace bobbin::detail
