#include "hooks/io/connection_reset.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "base/system_call.hpp"
#include "hooks/waiting.hpp"

namespace bobbin::detail {
namespace {

// The mark of a reset is kept in the socket, so that it follows duplicates and cannot pass to the number's next file.
// It is a magic SO_LINGER time, which the kernel keeps but ignores once lingering is turned off again.
constexpr int kMarkSeconds = 1'715'003;

void mark(int socket) noexcept {
  for (const int is_on : {1, 0}) {
    const linger option{.l_onoff = is_on, .l_linger = kMarkSeconds};
    system_call(SYS_setsockopt, socket, SOL_SOCKET, SO_LINGER, &option, sizeof option);
  }
}

}  // namespace

void reset_connection(const Descriptor& descriptor) noexcept {
  has_reset_a_connection.store(true);
  descriptor.use([&](int socket) {
    mark(socket);
    descriptor.notes().may_be_reset.store(true);
    // This aborts a TCP connection, and other protocols refuse it. shutdown() ends those, and has poll() report a TCP
    // socket as readable, as it does after a reset from the peer.
    const sockaddr nowhere{.sa_family = AF_UNSPEC, .sa_data = {}};
    system_call(SYS_connect, socket, &nowhere, sizeof nowhere);
    return system_call(SYS_shutdown, socket, SHUT_RDWR);
  });
}

bool is_reset(int number) noexcept {
  linger option{};
  socklen_t size = sizeof option;
  return system_call(SYS_getsockopt, number, SOL_SOCKET, SO_LINGER, &option, &size) == 0 &&
         option.l_linger == kMarkSeconds;
}

bool was_reset_as(int number) noexcept {
  const BorrowerNotes* notes = Descriptor::find_notes(number);
  return notes != nullptr && notes->may_be_reset.load() && is_reset(number);
}

// ENOTCONN is what a TCP socket says between the two steps of a reset.
bool has_met_reset(int number, long result) noexcept {
  const int error = errno;
  return (result == 0 || error == ECONNRESET || error == EPIPE || error == ENOTCONN) && is_reset(number);
}

// Code that retries without checking the error comes here in a loop, so this yields, and cut_call() slows it down.
void refuse_reset(Caller caller) noexcept {
  if (caller.is_task()) {
    share_carrier();
    if (current_context().stop_requested()) static_cast<void>(cut_call());
  }
  errno = ECONNRESET;
}

// Two forked tasks may share a connection, and then the stop of one cuts the call of the other.
void report_reset(Caller caller) noexcept {
  if (caller.is_task() && current_context().stop_requested()) current_context().stop->note_cut();
  errno = ECONNRESET;
}

}  // namespace bobbin::detail
