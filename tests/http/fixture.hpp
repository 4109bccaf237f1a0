#pragma once

#include <optional>
#include <string>

#include <bobbin/http.hpp>

#include "net/sockets.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {

using testing::EndsWith;
using testing::Not;
using testing::StartsWith;

inline std::string get(const std::string& target, const std::string& fields = "") {
  return "GET " + target + " HTTP/1.1\r\nHost: test\r\n" + fields + "\r\n";
}

inline std::string post(const std::string& fields, const std::string& body = "") {
  return "POST / HTTP/1.1\r\nHost: test\r\n" + fields + "\r\n" + body;
}

/// Up to the blank line, or the end of the stream.
std::string read_header(auto& stream) {
  std::string header;
  for (char byte = 0; !header.ends_with("\r\n\r\n") && stream.read({&byte, 1}) == 1;) header += byte;
  return header;
}

std::string read_reply(auto& stream) {
  std::string reply = read_header(stream);
  const std::size_t field = reply.find("Content-Length: ");
  std::size_t filled = reply.size();
  reply.resize(filled + (field == std::string::npos ? 0 : std::stoul(reply.substr(field + 16))));
  while (filled < reply.size()) {
    const std::size_t size = stream.read(std::span(reply).subspan(filled));
    if (size == 0) throw std::runtime_error("the body is cut short");
    filled += size;
  }
  return reply;
}

inline auto is_reply(int status, const std::string& words = "") {
  return AllOf(StartsWith("HTTP/1.1 " + std::to_string(status) + ' '), HasSubstr(words));
}

inline auto is_last_reply(int status) { return is_reply(status, "\r\nConnection: close\r\n"); }

/// Replies with the request's method, target and body. "/wait" first waits for `release_`.
template <class Base = testing::Test>
class HttpFixture : public FailsOnUncaught<Base> {
 protected:
  void serve(http::ServerOptions options = {}, http::Handler handler = {}) {
    const auto describe = [this](const http::Request& request) {
      if (request.target == "/wait") {
        ++waiting_;
        release_.wait();
      }
      return http::Response{.body = request.method + ' ' + request.target + ' ' + request.body};
    };
    server_.emplace(std::move(options), handler ? std::move(handler) : describe);
  }

  TcpStream send(std::string_view bytes) {
    TcpStream client = TcpStream::connect(kLoopback, server_->port());
    client.set_no_delay(true);
    client.write_all(bytes);
    return client;
  }

  std::string ask(std::string_view request) {
    TcpStream client = send(request);
    return read_reply(client);
  }

  /// Returns once the handler runs.
  TcpStream send_waiting_request(const std::string& more = "") {
    const int before = waiting_;
    TcpStream client = send(get("/wait") + more);
    EXPECT_TRUE(eventually([&] { return waiting_ > before; }));
    return client;
  }

  /// A connection that has had a reply.
  TcpStream idle_client() {
    TcpStream client = send(get("/"));
    EXPECT_THAT(read_reply(client), is_reply(200));
    return client;
  }

  void TearDown() override {
    release_.count_down();
    server_.reset();
    FailsOnUncaught<Base>::TearDown();
  }

  Latch release_{1};
  std::atomic<int> waiting_ = 0;
  std::optional<http::Server> server_;
};

}  // namespace bobbin::test
