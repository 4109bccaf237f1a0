// The kernel tells only a futex of a thread's end, so a virtual thread looks from time to time. An offload thread for
// each join was rejected: joins may last for ever, and a few dozen would leave none for files and name lookups.

#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

int join_by_looking(pthread_t thread, void** result, const Expiry& expiry) {
  // Unlike pthread_tryjoin_np(), this refuses a thread that is detached, or the caller's own.
  constexpr timespec kLongAgo{};
  for (Pacer pacer(WaitReason::kJoin);;) {
    const bool is_late = expiry.has_passed();
    const int error = libc::pthread_timedjoin_np(thread, result, &kLongAgo);
    if (error != ETIMEDOUT || is_late) return error;
    static_cast<void>(pacer.wait(expiry.deadline(), OnStop::kKeepWaiting));
  }
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int pthread_join(pthread_t thread, void** result) {
  return Caller().can_park() ? join_by_looking(thread, result, {}) : libc::pthread_join(thread, result);
}

int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* until) {
  const TimeLimit limit{CLOCK_REALTIME, until};
  if (!Caller().can_park() || !limit.is_valid()) return libc::pthread_timedjoin_np(thread, result, until);
  return join_by_looking(thread, result, limit.expiry());
}

int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock, const timespec* until) {
  const TimeLimit limit{clock, until};
  if (!Caller().can_park() || !limit.is_valid()) return libc::pthread_clockjoin_np(thread, result, clock, until);
  return join_by_looking(thread, result, limit.expiry());
}

}  // extern "C"
