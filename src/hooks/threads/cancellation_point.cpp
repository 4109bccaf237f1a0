#include "hooks/threads/cancellation_point.hpp"

#include <pthread.h>

#include "base/system_call.hpp"

namespace bobbin::detail {

// As in glibc, cancellation is asynchronous around the system call alone. Unwinding may start at any instruction here,
// which works only in a function with nothing to clean up: keep it so, and out of line.
long wait_in_kernel(OnCancel on_cancel, long number, long a, long b, long c, long d, long e, long f) {
  if (on_cancel == OnCancel::kDeferred) return enter_kernel(number, a, b, c, d, e, f);
  int usual = PTHREAD_CANCEL_DEFERRED;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &usual);  // NOLINT(concurrency-thread-canceltype-asynchronous)
  const long result = enter_kernel(number, a, b, c, d, e, f);
  pthread_setcanceltype(usual, nullptr);
  return result;
}

}  // namespace bobbin::detail
