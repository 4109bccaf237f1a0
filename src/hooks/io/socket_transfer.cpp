// A blocking call that has made progress and meets an error returns its progress, and leaves the error for the next
// call. A further attempt would consume the error, so these functions check for one first, and save one that arrives
// between the check and the attempt.

#include "hooks/io/socket_transfer.hpp"

#include <sys/ioctl.h>

#include "hooks/io/buffers.hpp"

namespace bobbin::detail {
namespace {

Buffers buffers_of(const msghdr& message) noexcept { return Buffers({message.msg_iov, message.msg_iovlen}); }

bool has_unread_bytes(const DescriptorCall& call) noexcept {
  int count = 0;
  return call.attempt([&](int number) { return ioctl(number, FIONREAD, &count); }) == 0 && count > 0;
}

// POLLERR alone may be no more than a timestamp or a zero-copy notice on the error queue.
bool has_broken(const DescriptorCall& call) noexcept {
  return (call.readiness(0) & (POLLERR | POLLHUP)) == (POLLERR | POLLHUP);
}

bool has_passed_descriptors(msghdr& message) noexcept {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS) return true;
  }
  return (message.msg_flags & MSG_CTRUNC) != 0;
}

bool may_wait_for_more(int flags) noexcept { return (flags & MSG_WAITALL) != 0 || may_have_low_water_mark(); }

auto receiver(iovec buffer, int flags) noexcept {
  return [=](int number) { return libc::recv(number, buffer.iov_base, buffer.iov_len, flags | MSG_DONTWAIT); };
}

// `result` is the first attempt's. Returns -ESHUTDOWN for a datagram socket that has been shut down, which the kernel
// reports only to a blocking receive.
template <class Receive>
long await_bytes(DescriptorCall& call, long result, const Receive& receive) noexcept {
  if (const long kept = result <= 0 ? call.take_kept_error() : 0) return kept;
  while (result == -EAGAIN) {
    if (const long failure = call.wait()) return failure;
    result = call.attempt(receive);
    if (result == -EAGAIN && (call.readiness(POLLRDHUP) & POLLRDHUP) != 0) {
      result = call.attempt(receive);
      return result == -EAGAIN ? -ESHUTDOWN : result;
    }
  }
  return result;
}

/// How much a blocking receive on a stream waits for.
class Target {
 public:
  Target(DescriptorCall& call, int flags) noexcept : call_(call) {
    if ((flags & MSG_WAITALL) == 0) mark_ = call.socket_option(SO_RCVLOWAT);
  }

  [[nodiscard]] bool is_met(const Buffers& buffers) const noexcept {
    return buffers.empty() || (mark_ && buffers.done() >= *mark_);
  }

  // With a low-water mark this polls: TCP reports readiness only once that many bytes are unread, and some of them have
  // been read already.
  [[nodiscard]] long wait() noexcept { return mark_ ? call_.back_off(backoff_) : call_.wait(); }

 private:
  DescriptorCall& call_;
  std::optional<int> mark_;  // none for all that the buffers hold
  PollBackoff backoff_{WaitReason::kReadable};
};

long receive_the_rest(DescriptorCall& call, msghdr& message, const msghdr& asked, Buffers buffers, Target& target,
                      int flags) noexcept {
  while (!target.is_met(buffers) && !has_passed_descriptors(message) && (!has_broken(call) || has_unread_bytes(call))) {
    msghdr more = message_of(buffers.next());
    more.msg_control = asked.msg_control;
    more.msg_controllen = asked.msg_controllen;
    const long result = call.attempt([&](int number) { return libc::recvmsg(number, &more, flags); });
    if (result == -EAGAIN && target.wait() == 0) continue;
    call.keep_if_error(result);
    if (result <= 0) break;
    buffers.advance(result);
    message.msg_controllen = more.msg_controllen;
    message.msg_flags |= more.msg_flags;
  }
  return buffers.done();
}

long peek_at_all(DescriptorCall& call, msghdr& message, const msghdr& asked, long seen, Target& target,
                 int flags) noexcept {
  for (bool has_ended = false; !has_ended;) {
    Buffers buffers = buffers_of(asked);
    buffers.advance(seen);
    if (target.is_met(buffers) || target.wait() != 0) break;
    has_ended = call.readiness(POLLRDHUP) != 0;
    message = asked;
    seen = std::max(seen, call.attempt([&](int number) { return libc::recvmsg(number, &message, flags); }));
  }
  return seen;
}

// If `destination` is a full Unix socket, epoll keeps reporting the sender as writable, so that case backs off.
template <class Send>
long send_first(DescriptorCall& call, const void* destination, int flags, const Send& send) noexcept {
  if (const long kept = call.take_kept_error()) return kept;
  for (PollBackoff backoff(WaitReason::kWritable);;) {
    // A stop of another task may reset the connection at any moment, and must not end the process by SIGPIPE.
    const long result = call.attempt([&](int number) {
      const ssize_t sent = send(number, flags | MSG_NOSIGNAL);
      return sent < 0 && errno == EPIPE && !is_reset(number) ? send(number, flags) : sent;
    });
    if (result != -EAGAIN) return result;
    const bool is_reported_by_epoll = destination == nullptr || call.socket_option(SO_DOMAIN) != AF_UNIX;
    if (const long failure = is_reported_by_epoll ? call.wait() : call.back_off(backoff)) return failure;
  }
}

long send_the_rest(DescriptorCall& call, Buffers buffers, long sent, int flags) noexcept {
  buffers.advance(sent);
  while (!buffers.empty() && !has_broken(call)) {
    call.note_progress();
    const msghdr more = message_of(buffers.next());
    const long result = call.attempt([&](int number) { return libc::sendmsg(number, &more, flags | MSG_NOSIGNAL); });
    if (result == -EAGAIN && call.wait() == 0) continue;
    call.keep_if_error(result);
    if (result <= 0) break;
    buffers.advance(result);
  }
  return buffers.done();
}

}  // namespace

long finish_receiving(DescriptorCall& call, iovec buffer, int flags, long first) noexcept {
  const long received = await_bytes(call, first, receiver(buffer, flags));
  return received == -ESHUTDOWN ? 0 : received;
}

long receive_bytes(DescriptorCall& call, iovec buffer, int flags) noexcept {
  if (!may_wait_for_more(flags)) return finish_receiving(call, buffer, flags, call.attempt(receiver(buffer, flags)));
  msghdr message = message_of({&buffer, 1});
  return receive_message(call, message, flags);
}

long receive_message(DescriptorCall& call, msghdr& message, int flags) noexcept {
  flags |= MSG_DONTWAIT;
  const msghdr asked = message;
  const auto receive = [&](int number) { return libc::recvmsg(number, &message, flags); };
  const long received = await_bytes(call, call.attempt(receive), receive);
  if (received == -ESHUTDOWN) {
    message.msg_namelen = 0;
    message.msg_controllen = 0;
    message.msg_flags = 0;
    return 0;
  }
  if (received <= 0 || !may_wait_for_more(flags)) return received;

  Buffers buffers = buffers_of(asked);
  buffers.advance(received);
  if (buffers.empty()) return received;
  Target target(call, flags);
  if (target.is_met(buffers) || call.socket_option(SO_TYPE) != SOCK_STREAM) return received;
  call.note_progress();
  if ((flags & MSG_PEEK) == 0) return receive_the_rest(call, message, asked, buffers, target, flags);
  // A peek at a Unix socket waits for the first byte only.
  return call.socket_option(SO_DOMAIN) == AF_UNIX ? received
                                                  : peek_at_all(call, message, asked, received, target, flags);
}

long send_bytes(DescriptorCall& call, iovec buffer, int flags) noexcept {
  flags |= MSG_DONTWAIT;
  const long sent = send_first(call, nullptr, flags, [&](int number, int with) {
    return libc::send(number, buffer.iov_base, buffer.iov_len, with);
  });
  return sent > 0 ? send_the_rest(call, Buffers({&buffer, 1}), sent, flags) : sent;
}

long send_message(DescriptorCall& call, const msghdr& message, int flags) noexcept {
  flags |= MSG_DONTWAIT;
  const long sent = send_first(call, message.msg_name, flags,
                               [&](int number, int with) { return libc::sendmsg(number, &message, with); });
  return sent > 0 ? send_the_rest(call, buffers_of(message), sent, flags) : sent;
}

}  // namespace bobbin::detail
