// Before 2.36, glibc holds a lock of its own while it runs the fork handlers. If one of them parks, the next fork() on
// that carrier would block it for good. So there, forks first take turns at a lock on which they can park.

#include <gnu/libc-version.h>

#include <cstring>

#include "hooks/libc.hpp"
#include "hooks/word_lock.hpp"

using namespace bobbin::detail;

extern "C" pid_t fork() noexcept {
  static constinit WordLock turn;
  const Caller caller;
  if (!caller.can_park() || strverscmp(gnu_get_libc_version(), "2.36") >= 0) return libc::fork();
  static_cast<void>(turn.lock({caller, WaitReason::kPthreadMutex}));
  const pid_t child = libc::fork();
  if (child != 0) turn.unlock();  // in the child no caller can park
  return child;
}
