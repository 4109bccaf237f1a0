#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/http/message.hpp>

#include "http/input_buffer.hpp"

namespace bobbin::detail {

inline constexpr std::size_t kMostHeaderFields = 256;

/// What a client sent cannot be served, and nothing after it can be read. what() is for the client.
struct BadRequest : std::runtime_error {
  BadRequest(unsigned reply, const std::string& cause) : std::runtime_error(cause), status(reply) {}

  unsigned status;
};

/// What a request determines about its reply.
struct ReplyForm {
  bool is_head = false;
  bool is_http_1_0 = false;
  bool keeps_alive = false;
};

struct RequestSource {
  InputBuffer& input;

  /// Adds to `input`. Returns false at the end of the stream.
  FunctionRef<bool()> read_more;

  /// For a client that waits to be asked for the body.
  FunctionRef<void()> send_continue;

  std::size_t max_header_size = 0;
  std::size_t max_body_size = 0;
};

/// Consumes the empty lines that may come before a request.
void skip_empty_lines(InputBuffer& input) noexcept;

/// Reads one request, and leaves what follows it in the input. It replaces the method, target, headers and body of
/// `request`. Throws BadRequest, and what the source throws; `form` then holds as much as is known.
void read_request(const RequestSource& source, http::Request& request, ReplyForm& form);

}  // namespace bobbin::detail
