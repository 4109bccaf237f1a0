#pragma once

#include <atomic>
#include <span>

#include "hooks/io/descriptor_call.hpp"

namespace bobbin::detail {

// Relaxed: the program itself orders a receive after the setsockopt() that it depends on.
inline constinit std::atomic<bool> has_set_low_water_mark{false};

/// Whether any socket may have an SO_RCVLOWAT. Until the program has set one, a short receive need not query it.
inline bool may_have_low_water_mark() noexcept { return has_set_low_water_mark.load(std::memory_order_relaxed); }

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
