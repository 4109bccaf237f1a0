// The kernel reports a thread's end only by a futex wake that no hook sees, so a virtual thread polls. Blocking instead
// would cost a spare for each join, and a join may last for ever.

#include "hooks/libc.hpp"
#include "hooks/threads/thread_handles.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

int join_by_polling(pthread_t thread, void** result, const Expiry& expiry) {
  // Unlike pthread_tryjoin_np(), this refuses a thread that is detached, or the caller's own.
  constexpr timespec kLongAgo{};
  for (PollBackoff backoff(WaitReason::kJoin);;) {
    const bool is_late = expiry.has_passed();
    const int error = libc::pthread_timedjoin_np(thread, result, &kLongAgo);
    if (error != ETIMEDOUT || is_late) return error;
    static_cast<void>(backoff.wait(expiry.deadline(), OnStop::kKeepWaiting));
  }
}

// A virtual thread was not started by pthread_create(), so it cannot be joined by its pthread_t.
int refuse_to_join(pthread_t thread) noexcept { return thread == pthread_self() ? EDEADLK : EINVAL; }

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int pthread_join(pthread_t thread, void** result) {
  if (is_virtual_handle(thread)) return refuse_to_join(thread);
  return Caller().can_park() ? join_by_polling(thread, result, {}) : libc::pthread_join(thread, result);
}

int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* until) {
  if (is_virtual_handle(thread)) return refuse_to_join(thread);
  const TimeLimit limit{CLOCK_REALTIME, until};
  if (!Caller().can_park() || !limit.is_valid()) return libc::pthread_timedjoin_np(thread, result, until);
  return join_by_polling(thread, result, limit.expiry());
}

int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock, const timespec* until) {
  if (is_virtual_handle(thread)) return refuse_to_join(thread);
  const TimeLimit limit{clock, until};
  if (!Caller().can_park() || !limit.is_valid()) return libc::pthread_clockjoin_np(thread, result, clock, until);
  return join_by_polling(thread, result, limit.expiry());
}

int pthread_tryjoin_np(pthread_t thread, void** result) noexcept {
  return is_virtual_handle(thread) ? EINVAL : libc::pthread_tryjoin_np(thread, result);
}

}  // extern "C"
