#include <sys/resource.h>

#include "http/fixture.hpp"
#include "support/process.hpp"
#include "tls/certificates.hpp"

namespace bobbin::test {
namespace {

class HttpLimitsTest : public HttpFixture<> {
 protected:
  void pass(Duration length) {
    clock_.settle();
    clock_.advance(length);
    clock_.settle();
  }

  static bool has_nothing_yet(const TcpStream& client) { return !client.is_readable(); }

  static std::string metric(const std::string& name) {
    const std::string metrics = metrics_text();
    const std::size_t value = metrics.find("} ", metrics.find("\nbobbin_http_server_" + name + "{name=\"http\"}")) + 2;
    return metrics.substr(value, metrics.find('\n', value) - value);
  }

  ManualClock clock_;
};

TEST_F(HttpLimitsTest, TheRequestTimeoutStopsTheHandlerAndTheConnectionGoesOn) {
  serve({.request_timeout = 3s}, [&](const http::Request& request) {
    EXPECT_EQ(this_thread::deadline(), now() + 3s);
    if (request.target == "/hang") sleep_until_stopped();
    return http::Response();
  });
  TcpStream client = send(get("/hang") + get("/"));
  pass(3s - 1ns);
  EXPECT_TRUE(has_nothing_yet(client));
  EXPECT_THAT(thread_dump(), HasSubstr("http::Server \"http\": connections 1,"));
  pass(1ns);
  EXPECT_THAT(read_reply(client), is_reply(504));
  EXPECT_THAT(read_reply(client), is_reply(200));
  EXPECT_EQ(metric("timeouts_total") + metric("requests_total") + metric("active_requests"), "120");
}

TEST_F(HttpLimitsTest, WhatLeavesAHandlerGetsAStatusThatRevealsNothing) {
  serve({}, [](const http::Request& request) {
    if (request.target == "/timeout") throw Timeout("secret");
    if (request.target == "/rejected") throw Rejected("secret");
    if (request.target == "/cancelled") throw Cancelled();
    if (request.target == "/status") return http::Response{.status = 101, .body = "secret"};
    throw Boom("secret");
  });
  TcpStream client = send(get("/timeout") + get("/rejected") + get("/cancelled") + get("/status") + get("/"));
  for (const int status : {504, 503, 500, 500, 500}) {
    EXPECT_THAT(read_reply(client), AllOf(is_reply(status), Not(HasSubstr("secret"))));
  }
  EXPECT_THAT(uncaught_.take(), ElementsAre(HasSubstr("Cancelled"), HasSubstr("Response::status"), "secret"));
}

TEST_F(HttpLimitsTest, BeyondMaxRequestsTheReplyIs503AtOnce) {
  serve({.max_requests = 2});
  const TcpStream idle = idle_client();
  TcpStream first = send_waiting_request();
  TcpStream second = send_waiting_request();
  EXPECT_THAT(ask(get("/")), is_reply(503));
  release_.count_down();
  EXPECT_THAT(read_reply(first), is_reply(200));
  EXPECT_THAT(ask(get("/")), is_reply(200));
  EXPECT_THAT(read_reply(second), is_reply(200));
}

TEST_F(HttpLimitsTest, ASlowRequestGets408HoweverItTricklesAndASilentClientIsClosed) {
  serve();
  TcpStream silent = send("");
  TcpStream idle = idle_client();
  TcpStream in_header = send("GET /");
  TcpStream in_body = send(post("Content-Length: 99\r\n"));
  for (int second = 0; second < 10; ++second) {
    EXPECT_TRUE(has_nothing_yet(silent) && has_nothing_yet(in_header) && has_nothing_yet(in_body));
    in_header.write_all("x");
    in_body.write_all("x");
    pass(1s);
  }
  EXPECT_EQ(read_some(silent), "");
  EXPECT_THAT(read_to_end(in_header), is_last_reply(408));
  EXPECT_THAT(read_to_end(in_body), is_last_reply(408));
  pass(65s - 1ns);
  EXPECT_TRUE(has_nothing_yet(idle));
  pass(1ns);
  EXPECT_EQ(read_some(idle), "");
}

TEST_F(HttpLimitsTest, AClientThatTakesNoReplyIsClosedAndASlowOneIsNot) {
  constexpr std::size_t kSize = 40'000'000;
  serve({}, [&](const http::Request&) { return http::Response{.body = std::string(kSize, 'x')}; });
  TcpStream not_reading = send(get("/"));
  TcpStream slow = send(get("/"));
  read_header(slow);
  std::string piece(kSize / 4, '\0');
  for (int quarter = 0; quarter < 4; ++quarter) {
    pass(20s);
    for (std::span<char> rest(piece); !rest.empty();) {
      const std::size_t size = slow.read(rest);
      ASSERT_GT(size, 0);
      rest = rest.subspan(size);
    }
  }
  EXPECT_EQ(metric("unanswered_total"), "1");
}

TEST_F(HttpLimitsTest, AtMaxConnectionsClientsTakeTurns) {
  serve({.max_connections = 1});
  TcpStream first = idle_client();
  TcpStream second = send(get("/"));
  pass(499ms);
  first.write_all(get("/"));
  EXPECT_THAT(read_reply(first), AllOf(is_reply(200), Not(HasSubstr("Connection"))));
  pass(1ms);
  EXPECT_TRUE(has_nothing_yet(second));
  first.write_all(get("/"));
  EXPECT_THAT(read_to_end(first), is_last_reply(200));
  first.close();
  EXPECT_THAT(read_reply(second), AllOf(is_reply(200), Not(HasSubstr("Connection"))));
}

TEST_F(HttpLimitsTest, WhileNoSlotComesFreeNewConnectionsGet429) {
  serve({.max_connections = 1});
  TcpStream idle = idle_client();
  std::vector<TcpStream> refused_clients(3);
  for (TcpStream& client : refused_clients) client = send(get("/"));
  pass(1s);
  refused_clients.push_back(send(""));
  for (TcpStream& client : refused_clients) EXPECT_THAT(read_to_end(client), is_last_reply(429));
  EXPECT_EQ(metric("refused_total"), "4");
  idle.close();
  clock_.settle();
  EXPECT_THAT(ask(get("/")), is_reply(200));
}

TEST_F(HttpLimitsTest, TheLimitsHoldUnderTls) {
  const Certificates files;
  serve({.tls = TlsContext::server(files.server()), .max_connections = 2, .connection_wait = 0s});
  const auto context = TlsContext::client(files.client());
  TcpStream in_handshake = send("\x16");
  TlsStream slow = TlsStream::connect(context, "localhost", server_->port());
  slow.write_all("GET /");
  TlsStream refused = TlsStream::connect(context, "localhost", server_->port());
  refused.write_all(get("/"));
  EXPECT_THAT(read_to_end(refused), is_last_reply(429));
  pass(10s);
  EXPECT_THAT(read_to_end(slow), is_last_reply(408));
  EXPECT_EQ(read_some(in_handshake), "");
}

TEST_F(HttpLimitsTest, ByDefaultEachConnectionLeavesADescriptorForItsHandler) {
  const LoweredLimit limit(RLIMIT_NOFILE, 1024);
  serve();
  EXPECT_EQ(metric("max_connections"), "480");
}

TEST_F(HttpLimitsTest, AClientThatPipelinesLetsOthersRunBetweenItsRequests) {
  Scheduler scheduler({.carriers = 1, .max_spares = 0});
  std::string order;
  serve({.scheduler = &scheduler}, [&](const http::Request& request) {
    if (request.target == "/wait") release_.wait();
    order += request.target[1];
    return http::Response();
  });
  TcpStream client = send(get("/wait") + get("/a") + get("/b") + get("/c") + get("/d"));
  clock_.settle();
  const auto mark_turns_between_requests = [&] {
    release_.count_down();
    for (; !order.ends_with('d'); this_thread::yield()) {
      if (!order.ends_with('.')) order += '.';
    }
  };
  scheduler.start(mark_turns_between_requests).join();
  clock_.settle();
  client.close();
  server_.reset();
  EXPECT_EQ(order, ".w.a.b.c.d");
}

TEST(HttpOptionsTest, NonsenseIsRefusedByName) {
  const auto refusal = [](const http::ServerOptions& options) {
    return thrown<std::invalid_argument>(
        [&] { const http::Server server(options, [](const http::Request&) { return http::Response(); }); });
  };
  EXPECT_THAT(refusal({.host = ""}), HasSubstr("::host"));
  EXPECT_THAT(refusal({.tls = TlsContext::client(Certificates().client())}), HasSubstr("::tls"));
  EXPECT_THAT(refusal({.request_timeout = 0s}), HasSubstr("::request_timeout"));
  EXPECT_THAT(refusal({.max_requests = 0}), HasSubstr("::max_requests"));
  EXPECT_THAT(refusal({.max_connections = 0}), HasSubstr("::max_connections"));
  EXPECT_THAT(refusal({.max_header_size = kUnbounded}), HasSubstr("::max_header_size"));
  EXPECT_THAT(refusal({.read_timeout = -1s}), HasSubstr("::read_timeout"));
  EXPECT_THAT(refusal({.write_timeout = 0s}), HasSubstr("::write_timeout"));
  EXPECT_THAT(refusal({.idle_timeout = 0s}), HasSubstr("::idle_timeout"));
  EXPECT_THAT(refusal({.thread = {.stack_size = kUnbounded}}), HasSubstr("stack_size"));
  EXPECT_THAT(thrown<std::invalid_argument>([] { const http::Server server({}, nullptr); }), HasSubstr("handler"));
}

}  // namespace
}  // namespace bobbin::test
