// The kernel lets a blocked call go on with a file whose descriptor has been closed. A parked call would come back to
// the number, and perhaps find another file there, so it fails instead.

#include "hooks/io/closing.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "hooks/caller.hpp"
#include "hooks/libc.hpp"
#include "reactor/descriptor.hpp"

namespace bobbin::detail {

void before_closing(int number) noexcept {
  if (may_lock_reactor()) Descriptor::invalidate(number);
}

void before_closing(FILE* stream) noexcept {
  before_closing(static_cast<int>(outcome_of([&] { return fileno(stream); })));
}

int as_new_descriptor(int number) noexcept {
  if (const BorrowerNotes* notes = Descriptor::find_notes(number); notes != nullptr && !notes->is_blank())
    before_closing(number);
  return number;
}

namespace {

// dup2() over a regular file is how a log is rotated. It must not end the generation, or a concurrent write would fail.
bool is_regular_file(int number) noexcept {
  struct stat status{};
  return outcome_of([&] { return fstat(number, &status); }) == 0 && S_ISREG(status.st_mode);
}

void before_replacing(int number, int replacement) noexcept {
  const bool will_succeed = outcome_of([&] { return fcntl(replacement, F_GETFD); }) >= 0;
  if (number != replacement && will_succeed && !is_regular_file(number)) before_closing(number);
}

// If a regular file has been replaced, its generation goes on, but the file may now be of another kind.
int after_replacing(int number) noexcept {
  if (BorrowerNotes* notes = Descriptor::find_notes(number)) notes->kind.store(0, std::memory_order_relaxed);
  return number;
}

int as_new_descriptors(int result, const int* numbers) noexcept {
  if (result == 0) std::for_each_n(numbers, 2, as_new_descriptor);
  return result;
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
  return after_replacing(libc::dup2(from, to));
}

int dup3(int from, int to, int flags) noexcept {
  if ((flags & ~O_CLOEXEC) == 0) before_replacing(to, from);
  return after_replacing(libc::dup3(from, to, flags));
}

int dup(int from) noexcept { return as_new_descriptor(libc::dup(from)); }

int socket(int domain, int type, int protocol) noexcept {
  return as_new_descriptor(libc::socket(domain, type, protocol));
}

int socketpair(int domain, int type, int protocol, int numbers[2]) noexcept {
  return as_new_descriptors(libc::socketpair(domain, type, protocol, numbers), numbers);
}

int pipe(int numbers[2]) noexcept { return as_new_descriptors(libc::pipe(numbers), numbers); }

int pipe2(int numbers[2], int flags) noexcept { return as_new_descriptors(libc::pipe2(numbers, flags), numbers); }

}  // extern "C"
