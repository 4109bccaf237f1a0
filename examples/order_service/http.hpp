#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include <bobbin/base/time.hpp>
#include <bobbin/net/tcp_stream.hpp>

namespace shop {

struct Request {
  std::string method = "GET";
  std::string target{};
  bool keep_alive = true;
};

struct Response {
  unsigned status = 200;
  std::string body{};  // JSON if the status is 200, and otherwise a line that gives the cause
  bool keep_alive = true;
  const char* content_type = nullptr;  // for a body that is neither
};

/// All that a service is to the code that serves it. Called from many threads at once, and free to block.
using Handler = std::function<Response(const Request&)>;

/// The peer sent what is not HTTP, too much of it, or only a part. `status` is the reply that it deserves.
struct BadMessage : std::runtime_error {
  BadMessage(unsigned reply, const std::string& cause) : std::runtime_error(cause), status(reply) {}

  unsigned status;
};

/// Either end of an HTTP/1.1 connection, in blocking calls. They throw what TcpStream's do, and reads throw BadMessage.
class HttpConnection {
 public:
  explicit HttpConnection(bobbin::TcpStream stream);
  HttpConnection(HttpConnection&& other) noexcept;
  HttpConnection& operator=(HttpConnection&& other) noexcept;
  ~HttpConnection();

  /// Waits for the first byte of a message. Returns false if the peer closes or `limit` passes first.
  [[nodiscard]] bool await_message(bobbin::Duration limit);

  [[nodiscard]] Request read_request();
  [[nodiscard]] Response read_response();
  void write(const Request& request);
  void write(const Response& response);

  /// Ends the output, and discards input until the peer closes too. Closing with input unread would reset the
  /// connection, which can cost the peer the last reply.
  void hang_up();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace shop
