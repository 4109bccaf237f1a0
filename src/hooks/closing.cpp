// The kernel lets a blocked call go on with a file whose descriptor has been closed. A parked call would come back to
// the number, and perhaps find another file there, so it fails instead.

#include "hooks/closing.hpp"

#include <sys/stat.h>

#include "hooks/caller.hpp"
#include "hooks/libc.hpp"
#include "reactor/descriptor.hpp"

namespace bobbin::detail {

void before_closing(int number) noexcept {
  if (may_lock_reactor()) Descriptor::end_opening(number);
}

void before_closing(FILE* stream) noexcept {
  before_closing(static_cast<int>(outcome_of([&] { return fileno(stream); })));
}

namespace {

// This is how a log is rotated: a write that is on its way to an offload thread must reach one file or the other.
bool is_regular_file(int number) noexcept {
  struct stat status{};
  return outcome_of([&] { return fstat(number, &status); }) == 0 && S_ISREG(status.st_mode);
}

void before_replacing(int number, int replacement) noexcept {
  const bool will_succeed = outcome_of([&] { return fcntl(replacement, F_GETFD); }) >= 0;
  if (number != replacement && will_succeed && !is_regular_file(number)) before_closing(number);
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int close(int number) {
  before_closing(number);
  return libc::close(number);
}

int fclose(FILE* stream) {
  before_closing(stream);
  return libc::fclose(stream);
}

int dup2(int from, int to) noexcept {
  before_replacing(to, from);
  return libc::dup2(from, to);
}

int dup3(int from, int to, int flags) noexcept {
  if ((flags & ~O_CLOEXEC) == 0) before_replacing(to, from);
  return libc::dup3(from, to, flags);
}

}  // extern "C"
