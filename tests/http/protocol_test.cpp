#include <fmt/format.h>

#include "http/fixture.hpp"
#include "support/event_log.hpp"
#include "support/shell.hpp"
#include "tls/certificates.hpp"

namespace bobbin::test {
namespace {

using HttpProtocolTest = HttpFixture<>;

const std::string chunked_field = "Transfer-Encoding: chunked\r\n";

TEST_F(HttpProtocolTest, EachRequestIsASpanWithoutItsQueryAndANameLastsForOneRequest) {
  EventLog log({EventKind::kSpan});
  serve({}, [](const http::Request& request) {
    http::Response response{.body = "was <" + this_thread::name() + '>'};
    this_thread::set_name("request " + request.target);
    return response;
  });
  TcpStream client = send(get("/first?token=secret") + get("/second"));
  EXPECT_THAT(read_reply(client), EndsWith("was <>"));
  EXPECT_THAT(read_reply(client), EndsWith("was <>"));
  EXPECT_EQ(log.await([](const Event& event) { return event.source == "GET /first"; }).thread_name,
            "request /first?token=secret");
}

TEST_F(HttpProtocolTest, OneConnectionCarriesEveryFormOfRequestInOrderHoweverItArrives) {
  serve();
  const std::string requests = get("/a?b=c") + post("content-length: 2\r\n", "hi\r\n") +
                               post(chunked_field, "3;x=y\r\none\r\nA\r\n and two..\r\n0\r\nSum: 1\r\n\r\n") +
                               post(chunked_field, "0\r\n\r\n") + "HEAD /d HTTP/1.1\r\nHost: test\r\n\r\n" +
                               get("HTTP://shop.test:80?e") + "GET /f HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n" +
                               "GET /g HTTP/1.0\r\n\r\n" + get("/never");
  for (const std::size_t packet : {requests.size(), std::size_t{1}}) {
    ManualClock clock;
    TcpStream client = send("");
    for (std::string_view rest = requests; !rest.empty(); clock.settle()) {
      // What follows the last request to be answered goes with its last byte, since the server soon closes.
      const std::string_view piece = rest.substr(0, rest.size() > get("/never").size() + 1 ? packet : rest.size());
      client.write_all(piece);
      rest.remove_prefix(piece.size());
    }
    for (const char* body : {"GET /a?b=c ", "POST / hi", "POST / one and two..", "POST / "}) {
      EXPECT_THAT(read_reply(client),
                  AllOf(is_reply(200), EndsWith(std::string("\r\n\r\n") + body), Not(HasSubstr("Connection"))));
    }
    EXPECT_THAT(read_header(client), is_reply(200, "Content-Length: 8\r\n"));
    EXPECT_THAT(read_reply(client), is_reply(200, "GET /?e "));
    EXPECT_THAT(read_reply(client), is_reply(200, "Connection: keep-alive\r\n"));
    EXPECT_THAT(read_reply(client), AllOf(is_last_reply(200), EndsWith("GET /g ")));
    EXPECT_EQ(read_some(client), "");
  }
}

TEST_F(HttpProtocolTest, TheHandlerSeesTheFieldsAndThePeerButNoTrailerAndNoEarlierRequest) {
  std::vector<http::Request> seen;
  serve({}, [&](const http::Request& request) { return seen.push_back(request), http::Response(); });
  TcpStream client = send(post("Tag: a\r\nTAG:  b \r\n" + chunked_field, "1\r\nx\r\n0\r\nAdmin: yes\r\n\r\n") +
                          get("http://shop.test/p?q?r"));
  read_reply(client);
  read_reply(client);
  EXPECT_THAT(seen.at(0).headers.find_all("tag"), ElementsAre("a", "b"));
  EXPECT_EQ(seen.at(0).headers.find("admin"), std::nullopt);
  EXPECT_EQ(seen.at(0).peer, client.local_address());
  EXPECT_EQ(seen.at(1).headers.size(), 1);
  EXPECT_EQ(seen.at(1).headers.find("host"), "shop.test");
  EXPECT_EQ(fmt::format("{}|{}|{}", seen.at(1).path(), seen.at(1).query(), seen.at(1).body), "/p|q?r|");
  client.close();
  server_.reset();
}

TEST_F(HttpProtocolTest, AClientThatExpectsIsAskedForTheBodyUnlessItIsTooLarge) {
  serve({.max_body_size = 10});
  TcpStream client = send(post("Expect: 100-Continue\r\nContent-Length: 10\r\n"));
  EXPECT_EQ(read_header(client), "HTTP/1.1 100 Continue\r\n\r\n");
  client.write_all("0123456789");
  EXPECT_THAT(read_reply(client), is_reply(200, "0123456789"));
  EXPECT_THAT(ask(post("Expect: 100-continue\r\nContent-Length: 11\r\n")), is_last_reply(413));
}

TEST_F(HttpProtocolTest, WhatIsMalformedAmbiguousOrTooLargeIsRefusedAndEndsTheConnection) {
  serve({.max_header_size = 4096, .max_body_size = 1000});
  const std::string filler(100'000, 'x');
  std::string many_fields;
  for (int field = 0; field < 256; ++field) many_fields += "A: b\r\n";
  const std::vector<std::pair<std::string, int>> refusals{
      {"nonsense\r\n\r\n", 400},
      {"\x16\x03\x01", 400},
      {"GET / HTTP/1.1\nHost: test\n\n", 400},
      {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\n\r\n", 400},
      {get("/", "Host: other\r\n"), 400},
      {get("orders"), 400},
      {get("*"), 400},
      {get("http://user@test/"), 400},
      {"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", 400},
      {get("/", "Folded: a\r\n b\r\n"), 400},
      {post(chunked_field, "2;a=\"\nxx\"\r\nab\r\n0\r\n\r\n"), 400},
      {"CONNECT test:80 HTTP/1.1\r\nHost: test\r\n\r\n", 501},
      {get("/", "Name : value\r\n"), 400},
      {post("Content-Length: -1\r\n"), 400},
      {post("Content-Length: 1\r\nContent-Length: 2\r\n", "ab"), 400},
      {post("Content-Length: 5\r\n" + chunked_field, "0\r\n\r\n"), 400},
      {post("Transfer-Encoding: identity\r\nContent-Length: 0\r\n"), 400},
      {post("Transfer-Encoding: chunked, gzip\r\n", get("/smuggled")), 400},
      {"POST / HTTP/1.0\r\n" + chunked_field + "\r\n0\r\n\r\n", 400},
      {post(chunked_field, "zzz\r\n"), 400},
      {post("Transfer-Encoding: gzip, chunked\r\n", "0\r\n\r\n"), 501},
      {post("Expect: more\r\n"), 417},
      {get('/' + filler), 414},
      {get("/", "Filler: " + filler + "\r\n"), 431},
      {get("/", many_fields), 431},
      {post(chunked_field, "0\r\nFiller: " + filler), 431},
      {post(chunked_field, "1;" + filler), 431},
      {post("Content-Length: 100000\r\n", filler), 413},
      {post(chunked_field, "3e8\r\n" + filler.substr(0, 1000) + "\r\n1\r\nx\r\n0\r\n\r\n"), 413},
  };
  for (const auto& [request, status] : refusals) {
    SCOPED_TRACE(request.substr(0, 100));
    TcpStream client = send(request);
    EXPECT_THAT(read_reply(client), is_last_reply(status));
    EXPECT_EQ(read_some(client), "");
  }
  EXPECT_THAT(ask("GET / HTTP/1.0\r\nConnection: keep-alive, close\r\n\r\n"), is_last_reply(200));
  const std::string at_limit = get('/' + filler.substr(0, 4096 - get("/").size()));
  EXPECT_THAT(ask(at_limit), is_reply(200));

  TcpStream unfinished = send(post("Content-Length: 5\r\n", "half"));
  unfinished.shutdown_write();
  EXPECT_THAT(read_reply(unfinished), is_last_reply(400));
}

TEST_F(HttpProtocolTest, TheServerFramesEachReplyWhateverTheHandlerSets) {
  serve({}, [](const http::Request& request) {
    const bool is_bare = request.path() == "/bare";
    http::Response response{.status = static_cast<unsigned>(std::stoi(std::string(request.query()))),
                            .body = is_bare ? "" : "<b>"};
    response.headers = {
        {"content-length", "99"}, {"Transfer-Encoding", "chunked"}, {"Set-Cookie", "a"}, {"Set-Cookie", "b"}};
    if (request.path() == "/last")
      response.headers = {{"connection", "x, Close"}, {"Content-Type", "text/html"}, {"Date", "then"}};
    return response;
  });
  TcpStream client = send(get("/?201") + get("/?204") + get("/?304") + get("/?299") +
                          "HEAD /bare?200 HTTP/1.1\r\nHost: test\r\n\r\n" + get("/last?200"));
  EXPECT_THAT(read_reply(client),
              testing::MatchesRegex("HTTP/1.1 201 Created\r\nSet-Cookie: a\r\nSet-Cookie: b\r\n"
                                    "Date: [A-Z][a-z]{2}, [0-3][0-9] [A-Z][a-z]{2} 2[0-9]{3} [0-9:]{8} GMT\r\n"
                                    "Content-Type: text/plain; charset=utf-8\r\nContent-Length: 3\r\n\r\n<b>"));
  EXPECT_THAT(read_header(client), AllOf(is_reply(204), Not(HasSubstr("Content-"))));
  EXPECT_THAT(read_header(client), AllOf(is_reply(304), Not(HasSubstr("Content-"))));
  EXPECT_THAT(read_reply(client), StartsWith("HTTP/1.1 299 \r\n"));
  EXPECT_THAT(read_header(client), is_reply(200, "Content-Length: 99\r\n"));
  EXPECT_EQ(
      read_to_end(client),
      "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nDate: then\r\nContent-Length: 3\r\nConnection: close\r\n\r\n<b>");
}

TEST_F(HttpProtocolTest, ALineBreakInAFieldCannotSplitTheReply) {
  serve({}, [](const http::Request& request) {
    http::Response response;
    request.target == "/name" ? response.headers.add(request.body, "x")
                              : response.headers.add("Location", request.body);
    return response;
  });
  for (const std::string& text :
       {std::string("a\r\nEvil: 1"), std::string("a\nEvil"), std::string("a\rEvil"), std::string("a\0Evil", 6)}) {
    for (const char* target : {"/name", "/value"}) {
      EXPECT_THAT(ask(get(target, fmt::format("Content-Length: {}\r\n", text.size())) + text),
                  AllOf(is_reply(500), Not(HasSubstr("Evil"))));
      EXPECT_THAT(uncaught_.take(), ElementsAre(HasSubstr("header field")));
    }
  }
}

TEST_F(HttpProtocolTest, CurlIsServedOverTlsWithAClientCertificate) {
  const Certificates files;
  TlsServerOptions tls = files.server();
  tls.client_roots_file = files.path("root.pem");
  serve({.tls = TlsContext::server(tls), .max_body_size = 3'000'000}, [](const http::Request& request) {
    return http::Response{.body = fmt::format("{} {} {}\n{}", request.peer_subject, request.peer.port,
                                              request.body.size(), request.body)};
  });
  const std::string curl = fmt::format("curl -sS --noproxy '*' --cacert {0} https://127.0.0.1:{1}/",
                                       files.path("root.pem"), server_->port());
  const std::string as_client = fmt::format("{0} --cert {1}.pem --key {1}.key", curl, files.path("client"));

  ShellCommand twice(fmt::format("{} https://127.0.0.1:{}/", as_client, server_->port()));
  const std::string first = twice.read_line();
  EXPECT_THAT(first, AllOf(StartsWith("CN=client "), twice.read_line()));  // from the same port
  EXPECT_THAT(ShellCommand("yes | head -c 2500000 | " + as_client + " -T - | uniq -c").read_to_end(),
              testing::MatchesRegex(" +1 CN=client [0-9]+ 2500000\n *1250000 y\n"));
  EXPECT_THAT(ShellCommand(curl).read_to_end(), StartsWith("curl: ("));
  TcpStream plain = send(get("/"));
  EXPECT_THAT(read_to_end(plain), Not(HasSubstr("HTTP")));
}

}  // namespace
}  // namespace bobbin::test
