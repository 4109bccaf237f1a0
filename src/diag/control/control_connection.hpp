#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include <bobbin/base/time.hpp>

#include "base/owned_descriptor.hpp"

namespace bobbin::detail {

/// Turns a request, without its newline, into the text of the reply. What it throws is sent as an error.
using Responder = std::function<std::string(std::string_view request)>;

struct ControlLimits {
  std::chrono::milliseconds request_time{5'000};  ///< To send the whole request.
  std::chrono::milliseconds reply_time{30'000};   ///< To take the whole reply.

  // Beyond either limit the oldest client is dropped, so that clients that hang cannot lock others out.
  std::size_t clients = 16;
  std::size_t reply_bytes = std::size_t{256} << 20U;  ///< Over all unsent replies. The newest reply is always kept.
};

/// One client of the control socket. It never waits.
class ControlConnection {
 public:
  /// A client that is neither root nor this process's user is refused before its request is read.
  ControlConnection(OwnedDescriptor socket, const ControlLimits& limits);

  /// Reads and writes what it can without blocking. Returns false when the connection is finished or has timed out.
  [[nodiscard]] bool advance(const Responder& respond);

  [[nodiscard]] int descriptor() const noexcept { return socket_.get(); }
  [[nodiscard]] bool is_replying() const noexcept { return !head_.empty(); }
  [[nodiscard]] Deadline deadline() const noexcept { return deadline_; }
  [[nodiscard]] std::size_t reply_bytes() const noexcept { return body_.size(); }

 private:
  [[nodiscard]] bool receive(const Responder& respond);
  [[nodiscard]] bool send() noexcept;
  void reply(std::string_view status, std::string body);

  OwnedDescriptor socket_;
  std::chrono::milliseconds reply_time_;
  Deadline deadline_;
  std::string request_;
  std::string head_;
  std::string body_;
  std::size_t sent_ = 0;  // of the head and then the body
};

}  // namespace bobbin::detail
