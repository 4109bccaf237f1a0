#pragma once

#include <span>

#include "hooks/io/descriptor_call.hpp"
#include "hooks/io/low_water.hpp"

namespace bobbin::detail {

/// Whether `flags` allow a receive or a send to block, in a way that readiness ends.
constexpr bool may_wait_to_receive(int flags) noexcept {
  return (flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) == 0;
}
constexpr bool may_wait_to_send(int flags) noexcept { return (flags & (MSG_DONTWAIT | MSG_FASTOPEN)) == 0; }

/// The blocking forms of recv(), recvmsg(), send() and sendmsg().
[[nodiscard]] long receive_bytes(DescriptorCall& call, iovec buffer, int flags) noexcept;
[[nodiscard]] long receive_message(DescriptorCall& call, msghdr& message, int flags) noexcept;
[[nodiscard]] long send_bytes(DescriptorCall& call, iovec buffer, int flags) noexcept;
[[nodiscard]] long send_message(DescriptorCall& call, const msghdr& message, int flags) noexcept;

/// receive_bytes(), after a first attempt with the outcome `first`.
[[nodiscard]] long finish_receiving(DescriptorCall& call, iovec buffer, int flags, long first) noexcept;

inline msghdr message_of(std::span<const iovec> buffers) noexcept {
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(buffers.data());
  message.msg_iovlen = buffers.size();
  return message;
}

}  // namespace bobbin::detail
