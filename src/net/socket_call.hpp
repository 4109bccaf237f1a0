#pragma once

#include <cerrno>
#include <optional>
#include <string_view>

#include <bobbin/base/detail/function_ref.hpp>

#include "net/socket.hpp"

namespace bobbin::detail {

/// How every public call that may wait begins. Throws Cancelled.
void enter_socket_call();

/// One public call on a socket: it turns non-blocking system calls into a blocking one, under one time limit.
class SocketCall {
 public:
  /// Copies what it needs of `socket`, which may be null. `action` ("cannot read") starts the message of a failure.
  SocketCall(const Socket* socket, Direction direction, std::string_view action) noexcept
      : descriptor_(descriptor_of(socket)),
        timeout_(socket != nullptr ? socket->timeout.load(std::memory_order_relaxed) : Duration::forever()),
        direction_(direction),
        action_(action) {}

  /// Repeats `attempt(number)` for as long as it fails with EAGAIN, waiting for readiness in between, and returns its
  /// result. Throws Timeout, Cancelled and std::system_error.
  [[nodiscard]] std::size_t complete(FunctionRef<long(int)> attempt);

  /// Spares complete() an attempt that is known to fail until the edge moves on from `seen`. Throws Cancelled.
  void await_edge(Edge seen);

  [[nodiscard]] const Descriptor& descriptor() const noexcept { return descriptor_; }

  /// For an attempt: the edge as it was just before.
  [[nodiscard]] Edge edge_before_attempt() const noexcept { return seen_; }

 private:
  Descriptor descriptor_;
  Duration timeout_;
  Direction direction_;
  bool is_late_ = false;
  Edge seen_{};
  std::string_view action_;
  std::optional<Deadline> deadline_;  // set by the first wait, so that a call without one never reads the clock
};

}  // namespace bobbin::detail
