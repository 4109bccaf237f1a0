// fcntl() and ioctl(), for the commands that change a descriptor's mode, make a descriptor, or wait for a lock.

#include <cstdarg>

#include "hooks/in_place.hpp"
#include "hooks/io/blocking_mode.hpp"
#include "hooks/io/closing.hpp"
#include "hooks/libc.hpp"

using namespace bobbin::detail;

extern "C" {

// Like libc's, these take a third argument whether or not one was passed, which ASan would report.

[[gnu::no_sanitize_address]] int fcntl(int number, int command, ...) {
  std::va_list arguments;
  va_start(arguments, command);
  const long argument = va_arg(arguments, long);
  va_end(arguments);
  if (command == F_SETLKW || command == F_OFD_SETLKW) {
    return call_in_place(Caller(), Blocking::kPossibly, libc::fcntl, number, command, argument);
  }
  const int result = libc::fcntl(number, command, argument);
  if (command == F_SETFL && (argument & O_NONBLOCK) != 0) BlockingMode::note_change(number);
  return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? as_new_descriptor(result) : result;
}

[[gnu::no_sanitize_address]] BOBBIN_UNWINDABLE_HOOK(int, ioctl, int number, unsigned long request, ...) {
  std::va_list arguments;
  va_start(arguments, request);
  void* const argument = va_arg(arguments, void*);
  va_end(arguments);
  const int result = libc::ioctl(number, request, argument);
  if (static_cast<unsigned>(request) == FIONBIO) BlockingMode::note_change(number);
  return result;
}

[[gnu::alias("fcntl")]] decltype(fcntl) fcntl64;

}  // extern "C"
