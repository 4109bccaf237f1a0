// Calls that may wait for a disk, or for another process's lock on a file.

#include <cstdarg>

#include "hooks/in_place.hpp"
#include "hooks/io/closing.hpp"
#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

mode_t mode_for(int flags, std::va_list arguments) noexcept {
  return takes_mode(flags) ? va_arg(arguments, mode_t) : 0;
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int open(const char* path, int flags, ...) {
  std::va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = mode_for(flags, arguments);
  va_end(arguments);
  return as_new_descriptor(call_in_place(Caller(), Blocking::kPossibly, libc::open, path, flags, mode));
}

int openat(int folder, const char* path, int flags, ...) {
  std::va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = mode_for(flags, arguments);
  va_end(arguments);
  return as_new_descriptor(call_in_place(Caller(), Blocking::kPossibly, libc::openat, folder, path, flags, mode));
}

int creat(const char* path, mode_t mode) { return open(path, O_CREAT | O_WRONLY | O_TRUNC, mode); }

int fsync(int number) { return call_in_place(Caller(), Blocking::kSurely, libc::fsync, number); }

int fdatasync(int number) { return call_in_place(Caller(), Blocking::kSurely, libc::fdatasync, number); }

int posix_fallocate(int number, off_t offset, off_t size) {
  return call_in_place(Caller(), Blocking::kPossibly, libc::posix_fallocate, number, offset, size);
}

ssize_t copy_file_range(int from, off64_t* from_offset, int to, off64_t* to_offset, size_t size, unsigned flags) {
  return call_in_place(Caller(), Blocking::kPossibly, libc::copy_file_range, from, from_offset, to, to_offset, size,
                       flags);
}

BOBBIN_UNWINDABLE_HOOK(int, flock, int number, int operation) {
  if (!Caller().is_task() || (operation & LOCK_NB) != 0) return libc::flock(number, operation);
  const SignalWatch signals;
  for (PollBackoff backoff(WaitReason::kFileLock);;) {
    const long result = outcome_of([&] { return libc::flock(number, operation | LOCK_NB); });
    if (result != -EWOULDBLOCK) return as_libc_result<int>(result);
    if (signals.ends_call(Restarts::kWithFlag)) return as_libc_result<int>(-EINTR);
    if (backoff.wait(bobbin::kNever, on_stop_if_cancellable()) == ECANCELED) return as_libc_result<int>(-cut_call());
  }
}

[[gnu::alias("open")]] decltype(open) open64;
[[gnu::alias("openat")]] decltype(openat) openat64;
[[gnu::alias("creat")]] decltype(creat) creat64;
[[gnu::alias("posix_fallocate")]] decltype(posix_fallocate) posix_fallocate64;

}  // extern "C"
