#pragma once

#include <array>
#include <chrono>
#include <string>
#include <string_view>

#include <bobbin/http/message.hpp>

#include "http/request_reader.hpp"

namespace bobbin::detail {

/// A reply of the server's own, whose body is `cause`, or else the name of the status.
[[nodiscard]] http::Response error_reply(unsigned status, std::string_view cause = {});

/// Whether they have `Connection: close`.
[[nodiscard]] bool asks_to_close(const http::Headers& headers);

/// A reply as bytes. One with a small body is all in `head`.
struct ReplyBytes {
  std::string head;
  std::string_view rest;  // of the Response's body
};

/// Turns one connection's replies into bytes.
class ReplyWriter {
 public:
  [[nodiscard]] ReplyBytes write(const http::Response& response, const ReplyForm& form);

 private:
  [[nodiscard]] std::string_view date();

  std::chrono::sys_seconds dated_;
  std::array<char, sizeof "Sun, 06 Nov 1994 08:49:37 GMT" - 1> date_{};
};

}  // namespace bobbin::detail
