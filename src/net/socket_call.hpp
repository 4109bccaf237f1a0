#pragma once

#include <cerrno>
#include <optional>
#include <span>
#include <string_view>

#include <bobbin/base/detail/function_ref.hpp>

#include "net/socket.hpp"

namespace bobbin::detail {

inline constexpr std::string_view kCannotRead = "cannot read from a socket";
inline constexpr std::string_view kCannotWrite = "cannot write to a socket";
inline constexpr std::string_view kCannotAccept = "cannot accept a connection";

/// How every public call that may wait begins. Throws Cancelled.
void enter_socket_call();

/// One public call on a socket: it turns non-blocking system calls into a blocking one, under one time limit.
class SocketCall {
 public:
  /// Copies what it needs of `socket`, which may be null. `action` ("cannot read") starts the message of a failure.
  SocketCall(const Socket* socket, Direction direction, std::string_view action) noexcept
      : SocketCall(socket, direction, action, timeout_of(socket)) {}

  /// The same with a time limit of its own.
  SocketCall(const Socket* socket, Direction direction, std::string_view action, Duration timeout) noexcept
      : descriptor_(descriptor_of(socket)),
        is_tcp_(socket != nullptr && socket->peer.family() != AF_UNSPEC),
        timeout_(timeout),
        direction_(direction),
        action_(action) {}

  /// Repeats `attempt(number)` for as long as it fails with EAGAIN, waiting for readiness in between, and returns its
  /// result. Throws Timeout, Cancelled and std::system_error.
  [[nodiscard]] std::size_t complete(FunctionRef<long(int)> attempt);

  // complete() for the calls of streams and listeners.

  [[nodiscard]] std::size_t receive(std::span<std::byte> buffer);
  [[nodiscard]] std::size_t send(std::span<const std::byte> bytes);

  /// `peer` is null for a Unix domain socket.
  [[nodiscard]] OwnedSocket accept(Endpoint* peer);

  [[nodiscard]] const Descriptor& descriptor() const noexcept { return descriptor_; }

 private:
  void await_readiness(ReadinessCount seen);

  Descriptor descriptor_;
  bool is_tcp_;
  Duration timeout_;
  Direction direction_;
  bool is_late_ = false;
  ReadinessCount seen_{};  // just before the last attempt
  std::string_view action_;
  std::optional<Deadline> deadline_;  // set by the first wait, so that a call without one never reads the clock
};

}  // namespace bobbin::detail
