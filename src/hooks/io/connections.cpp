// accept() and connect(), which have no equivalent of MSG_DONTWAIT.

#include <netinet/in.h>

#include "hooks/in_place.hpp"
#include "hooks/io/closing.hpp"
#include "hooks/io/descriptor_call.hpp"
#include "hooks/io/socket_role.hpp"
#include "net/connect.hpp"

namespace bobbin::detail {
namespace {

// On anything but a listener the call fails at once, although poll() may never say so.
bool waits_to_accept(const DescriptorCall& call) noexcept {
  return call.is_ours() && call.socket_option(SO_ACCEPTCONN) == 1;
}

// The only place where the hooks change a descriptor's mode, and only for one call that does not block. A socket that
// is not yet connected has seldom been shared, so nobody else is likely to see the change.
int connect_without_blocking(int socket, const sockaddr* address, socklen_t size) noexcept {
  const int flags = libc::fcntl(socket, F_GETFL);
  libc::fcntl(socket, F_SETFL, flags | O_NONBLOCK);
  const long result = outcome_of([&] { return libc::connect(socket, address, size); });
  libc::fcntl(socket, F_SETFL, flags);
  return as_libc_result<int>(result);
}

bool is_tcp(const DescriptorCall& call) noexcept {
  const int domain = call.socket_option(SO_DOMAIN);
  const int protocol = call.socket_option(SO_PROTOCOL);
  return (domain == AF_INET || domain == AF_INET6) && (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP);
}

// A library that finds its connection reset may send the request again on a new one, as libcurl does. The stop would
// cut that connect() too, as it waits, but a server on this machine answers without a wait.
bool is_reconnecting_after_cut(const DescriptorCall& call) noexcept {
  const StopState* stop = call.is_ours() ? current_context().stop : nullptr;
  return stop != nullptr && stop->is_after_cut() && !current_context().has_cancellable_calls &&
         role_of(call.descriptor()) == SocketRole::kConnecting;
}

long connect_for_task(DescriptorCall& call, const sockaddr* address, socklen_t size) noexcept {
  long in_progress = 0;  // what the attempt that began the handshake returned, which is also the result of a timeout
  const auto attempt = [&]() -> long {
    // Only TCP reports the outcome to another connect(). Other protocols, such as SCTP and vsock, would answer EISCONN
    // after a success, and start a new handshake after a failure.
    if (in_progress != 0 && !is_tcp(call)) {
      if (call.readiness(POLLOUT) == 0) return -EALREADY;
      const int error = call.socket_option(SO_ERROR);
      return error >= 0 ? -error : -EBADF;
    }
    const long result = call.attempt([&](int number) { return connect_without_blocking(number, address, size); });
    if (in_progress == 0 && (result == -EINPROGRESS || result == -EALREADY)) in_progress = result;
    return result;
  };
  PollBackoff backoff(WaitReason::kWritable);
  return connect_by_attempts(attempt, [&](long result) {
    if (result == -EAGAIN) return call.socket_option(SO_DOMAIN) == AF_UNIX ? call.back_off(backoff) : result;
    const long failure = call.wait();
    return failure == -EAGAIN ? in_progress : failure;
  });
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int accept(int listener, sockaddr* peer, socklen_t* peer_size) {
  return Caller().is_task() ? accept4(listener, peer, peer_size, 0)
                            : as_new_descriptor(libc::accept(listener, peer, peer_size));
}

int accept4(int listener, sockaddr* peer, socklen_t* peer_size, int flags) {
  DescriptorCall call(Caller(), listener, Direction::kRead);
  const auto accept_from = [&](int number) { return libc::accept4(number, peer, peer_size, flags); };
  if (!waits_to_accept(call) || (flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) != 0)
    return as_new_descriptor(accept_from(listener));
  return as_new_descriptor(as_libc_result<int>(call.call_when_ready(accept_from)));
}

int connect(int socket, const sockaddr* address, socklen_t size) {
  return with_call(Caller(), socket, Direction::kWrite, [&](DescriptorCall& call) -> int {
    if (is_reconnecting_after_cut(call)) return as_libc_result<int>(-cut_call(ECONNRESET));
    const int type = call.is_ours() && !call.has_flag(O_NONBLOCK) ? call.socket_option(SO_TYPE) : -1;
    if (type != SOCK_STREAM && type != SOCK_SEQPACKET) return libc::connect(socket, address, size);
    // A one-to-many SCTP socket is writable all along, so nothing tells when it has connected.
    if (type == SOCK_SEQPACKET && call.socket_option(SO_PROTOCOL) == IPPROTO_SCTP) {
      return call_in_place(call.caller(), Blocking::kSurely, libc::connect, socket, address, size);
    }
    return as_libc_result<int>(connect_for_task(call, address, size));
  });
}

}  // extern "C"
