#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/http/message.hpp>

#include "http/request_reader.hpp"

namespace bobbin::detail {

/// A reply of the server's own, whose body is `cause`, or else the name of the status.
[[nodiscard]] http::Response error_reply(unsigned status, std::string_view cause = {});

/// Whether the handler has set `Connection: close`.
[[nodiscard]] bool asks_to_close(const http::Response& response);

/// Turns one connection's replies into bytes.
class ReplyWriter {
 public:
  /// Gives `send` the reply in pieces of at most a MiB. One with a small body is one piece.
  void write(const http::Response& response, const ReplyForm& form, FunctionRef<void(std::string_view)> send);

 private:
  void add_field(std::string_view name, std::string_view value);
  void add_header(const http::Response& response, const ReplyForm& form);
  [[nodiscard]] std::string_view date();

  std::string text_;
  std::string date_;
  std::chrono::sys_seconds dated_;
};

}  // namespace bobbin::detail
