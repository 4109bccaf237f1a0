// The receive and send families.

#include <algorithm>
#include <span>

#include "hooks/io/blocking_mode.hpp"
#include "hooks/io/buffers.hpp"
#include "hooks/io/foreign_sockets.hpp"
#include "hooks/io/socket_transfer.hpp"

namespace bobbin::detail {
namespace {

// `transfer` returns whether to go on. As in the kernel, a failure counts only if it is the first message's.
template <class Transfer>
int transfer_messages(DescriptorCall& call, std::span<mmsghdr> messages, const Transfer& transfer) noexcept {
  int count = 0;
  for (mmsghdr& message : messages.first(std::min<std::size_t>(messages.size(), IOV_MAX))) {
    long result = 0;
    const bool goes_on = transfer(message.msg_hdr, result);
    if (result < 0) return count > 0 ? count : as_libc_result<int>(result);
    message.msg_len = static_cast<unsigned>(result);
    ++count;
    if (!goes_on) break;
    call.note_progress();
  }
  return count;
}

// The time limit is looked at only after each message, as the manual says under BUGS.
int receive_messages(DescriptorCall& call, std::span<mmsghdr> messages, int flags, timespec* limit) noexcept {
  const Expiry expiry = expiry_of(limit);
  return transfer_messages(call, messages, [&](msghdr& message, long& result) {
    const int plain_flags = flags & ~MSG_WAITFORONE;
    if (plain_flags == flags || &message == &messages.front().msg_hdr) {
      result = receive_message(call, message, plain_flags);
    } else {
      result = call.attempt([&](int number) { return libc::recvmsg(number, &message, plain_flags | MSG_DONTWAIT); });
    }
    if (limit != nullptr && result >= 0) *limit = to_timespec(expiry.time_left());
    return !expiry.has_passed();
  });
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

ssize_t recv(int socket, void* buffer, size_t size, int flags) {
  return with_call(Caller(), socket, Direction::kRead, [&](DescriptorCall& call) -> ssize_t {
    if (!call.is_ours() || !may_wait_to_receive(flags)) return libc::recv(socket, buffer, size, flags);
    return as_libc_result(receive_bytes(call, {buffer, size}, flags));
  });
}

ssize_t recvfrom(int socket, void* buffer, size_t size, int flags, sockaddr* sender, socklen_t* sender_size) {
  return with_call(Caller(), socket, Direction::kRead, [&](DescriptorCall& call) -> ssize_t {
    if (!call.is_ours() || !may_wait_to_receive(flags)) {
      return libc::recvfrom(socket, buffer, size, flags, sender, sender_size);
    }
    if (sender == nullptr) return as_libc_result(receive_bytes(call, {buffer, size}, flags));
    if (sender_size == nullptr) return as_libc_result(-EFAULT);
    const iovec whole{buffer, size};
    msghdr message = message_of({&whole, 1});
    message.msg_name = sender;
    message.msg_namelen = *sender_size;
    const long result = receive_message(call, message, flags);
    if (result >= 0) *sender_size = message.msg_namelen;
    return as_libc_result(result);
  });
}

ssize_t recvmsg(int socket, msghdr* message, int flags) {
  return with_call(Caller(), socket, Direction::kRead, [&](DescriptorCall& call) -> ssize_t {
    const bool is_ours = call.is_ours() && may_wait_to_receive(flags) && message != nullptr;
    const ssize_t size =
        is_ours ? as_libc_result(receive_message(call, *message, flags)) : libc::recvmsg(socket, message, flags);
    if (size >= 0) note_received_sockets(*message);
    return size;
  });
}

int recvmmsg(int socket, mmsghdr* messages, unsigned count, int flags, timespec* limit) {
  return with_call(Caller(), socket, Direction::kRead, [&](DescriptorCall& call) -> int {
    const bool is_ours =
        call.is_ours() && may_wait_to_receive(flags) && count != 0 && (limit == nullptr || is_valid_length(*limit));
    const int received = is_ours ? receive_messages(call, {messages, count}, flags, limit)
                                 : libc::recvmmsg(socket, messages, count, flags, limit);
    for (int index = 0; index < received; ++index) note_received_sockets(messages[index].msg_hdr);
    return received;
  });
}

ssize_t send(int socket, const void* buffer, size_t size, int flags) {
  return with_call(Caller(), socket, Direction::kWrite, [&](DescriptorCall& call) -> ssize_t {
    if (!call.is_ours() || !may_wait_to_send(flags)) return libc::send(socket, buffer, size, flags);
    return as_libc_result(send_bytes(call, {const_cast<void*>(buffer), size}, flags));
  });
}

ssize_t sendto(int socket, const void* buffer, size_t size, int flags, const sockaddr* receiver,
               socklen_t receiver_size) {
  return with_call(Caller(), socket, Direction::kWrite, [&](DescriptorCall& call) -> ssize_t {
    if (!call.is_ours() || !may_wait_to_send(flags))
      return libc::sendto(socket, buffer, size, flags, receiver, receiver_size);
    const iovec whole{const_cast<void*>(buffer), size};
    if (receiver == nullptr) return as_libc_result(send_bytes(call, whole, flags));
    msghdr message = message_of({&whole, 1});
    message.msg_name = const_cast<sockaddr*>(receiver);
    message.msg_namelen = receiver_size;
    return as_libc_result(send_message(call, message, flags));
  });
}

ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  return with_call(Caller(), socket, Direction::kWrite, [&](DescriptorCall& call) -> ssize_t {
    if (!call.is_ours() || !may_wait_to_send(flags) || message == nullptr) return libc::sendmsg(socket, message, flags);
    return as_libc_result(send_message(call, *message, flags));
  });
}

int sendmmsg(int socket, mmsghdr* messages, unsigned count, int flags) {
  return with_call(Caller(), socket, Direction::kWrite, [&](DescriptorCall& call) -> int {
    if (!call.is_ours() || !may_wait_to_send(flags) || count == 0)
      return libc::sendmmsg(socket, messages, count, flags);
    return transfer_messages(call, {messages, count}, [&](const msghdr& message, long& result) {
      result = send_message(call, message, flags);
      Buffers buffers({message.msg_iov, result >= 0 ? message.msg_iovlen : 0});
      buffers.advance(std::max(result, 0L));
      return buffers.empty();
    });
  });
}

int setsockopt(int socket, int level, int name, const void* value, socklen_t size) noexcept {
  if (level == SOL_SOCKET && name == SO_RCVLOWAT) has_set_low_water_mark.store(true, std::memory_order_relaxed);
  const int result = libc::setsockopt(socket, level, name, value, size);
  if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO)) BlockingMode::note_change(socket);
  return result;
}

}  // extern "C"
