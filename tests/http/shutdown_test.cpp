#include <netinet/in.h>
#include <sys/syscall.h>

#include <thread>

#include "http/fixture.hpp"
#include "support/refused_call.hpp"
#include "tls/certificates.hpp"

namespace bobbin::test {
namespace {

class HttpShutdownTest : public HttpFixture<OnEveryThreadKind> {
 protected:
  AnyThread start_draining(Duration limit, bool expected) {
    AnyThread thread = start([=, this] { EXPECT_EQ(server_->shutdown_within(limit), expected); });
    clock_.settle();
    return thread;
  }

  ManualClock clock_;
};
BOBBIN_ON_EVERY_THREAD_KIND(HttpShutdownTest);

TEST_P(HttpShutdownTest, AnswersWhatIsRunningPipelinedHalfSentOnItsWayAndInTheBacklog) {
  run([&] { serve({.max_connections = 3, .drain_grace = 1h}); });
  TcpStream running = send_waiting_request(get("/next"));
  TcpStream half_sent = send("GET /half HTTP/1.1\r\n");
  TcpStream idle = idle_client();
  std::vector<TcpStream> backlog(5);
  for (TcpStream& client : backlog) client = send(get("/"));
  AnyThread draining = start_draining(1h, true);

  release_.count_down();
  half_sent.write_all("Host: test\r\n\r\n");
  idle.write_all(get("/"));
  EXPECT_THAT(read_reply(running), is_reply(200, "/wait"));
  backlog.insert(backlog.begin(), std::move(running));
  backlog.insert(backlog.begin(), std::move(half_sent));
  backlog.insert(backlog.begin(), std::move(idle));
  for (TcpStream& client : backlog) {
    EXPECT_THAT(read_to_end(client), is_last_reply(200));
    client.close();
  }
  draining.join();
  EXPECT_TRUE(server_->shutdown_within(0s));
}

TEST_P(HttpShutdownTest, IdleConnectionsDoNotHoldItUpThoughTheClockStands) {
  const Certificates files;
  serve({.tls = TlsContext::server(files.server()), .drain_grace = 1ms});
  TcpStream silent = send("");
  TlsStream idle = TlsStream::connect(TlsContext::client(files.client()), "localhost", server_->port());
  run([&] { server_.reset(); });
  EXPECT_EQ(read_some(silent) + read_some(idle), "");
}

TEST_P(HttpShutdownTest, ALimitThatCutsOnlyTheGraceLosesNothing) {
  serve({.drain_grace = 1h});
  TcpStream idle = idle_client();
  AnyThread draining = start_draining(1s, true);
  clock_.advance(1s);
  draining.join();
  EXPECT_EQ(read_some(idle), "");
}

TEST_P(HttpShutdownTest, WithNoTimeItSucceedsOnlyIfNobodyWaits) {
  serve();
  EXPECT_TRUE(server_->shutdown_within(0s));
  serve({.max_connections = 1, .drain_grace = 1h});
  const TcpStream idle = idle_client();
  const TcpStream queued_client = send(get("/"));
  clock_.settle();
  EXPECT_FALSE(server_->shutdown_within(0s));
}

TEST_P(HttpShutdownTest, AReplyThatASlowClientHasYetToTakeSurvivesItsNextRequest) {
  const std::string body(1'000'000, 'x');
  serve({.drain_grace = 0s}, [&](const http::Request&) { return http::Response{.body = body}; });
  TcpStream slow = send(get("/"));
  clock_.settle();
  AnyThread draining = start_draining(1h, true);
  slow.write_all(get("/"));
  EXPECT_TRUE(read_reply(slow).ends_with(body));
  slow.close();
  draining.join();
}

TEST_P(HttpShutdownTest, TheLimitAStopAndUnwindingStopTheHandlers) {
  const std::vector<std::function<void()>> endings{
      [&] {
        const AnyThread draining = start_draining(1s, false);
        clock_.advance(1s);
        clock_.settle();
      },
      [&] { start_draining(1h, false).request_stop(); }, [&] { run([&] { while_stopped([&] { server_.reset(); }); }); },
      [&] { run([&] { EXPECT_THROW((http::Server(*std::move(server_)), throw Boom()), Boom); }); }};
  for (const auto& end : endings) {
    serve();
    TcpStream client = send_waiting_request();
    end();
    EXPECT_THAT(read_to_end(client), is_last_reply(503));
  }
}

using HttpDrainTest = HttpFixture<>;

TEST_F(HttpDrainTest, AHandlerMayBeginIt) {
  std::atomic<http::Server*> server = nullptr;
  serve({}, [&](const http::Request&) { return server.load()->shutdown(), http::Response(); });
  server = &*server_;
  EXPECT_THAT(ask(get("/quit")), is_last_reply(200));
  server_.reset();
}

TEST_F(HttpDrainTest, UnderLoadEveryConnectionThatIsMadeIsAnswered) {
  for (int round = 0; round < 3; ++round) {
    serve({.drain_grace = 1min});
    std::atomic<int> answered = 0;
    const auto ask_until_refused = [&](int requests_each) {
      try {
        for (;;) {
          TcpStream client = TcpStream::connect(kLoopback, server_->port());
          for (int request = 0; request < requests_each; ++request, ++answered) {
            client.write_all(get("/"));
            const std::string reply = read_reply(client);
            ASSERT_THAT(reply, is_reply(200));
            if (reply.find("Connection: close") != std::string::npos) break;
          }
        }
      } catch (const std::system_error& failure) {
        EXPECT_EQ(failure.code(), std::errc::connection_refused) << failure.what();
      }
    };
    // It keeps anybody else from being given the port.
    const TcpStream closed_by_server = send(get("/", "Connection: close\r\n"));
    std::vector<std::jthread> clients;
    for (const int requests_each : {1, 1, 3, 1000}) clients.emplace_back(ask_until_refused, requests_each);
    EXPECT_TRUE(eventually([&] { return answered > 100; }));
    EXPECT_TRUE(server_->shutdown_within(1min));
  }
}

TEST_F(HttpDrainTest, TheBacklogIsAnsweredWhereNewConnectionsCannotBeKeptOut) {
  std::thread([&] {
    ASSERT_TRUE(refuse_call(SYS_setsockopt, ENOPROTOOPT, IP_MINTTL));
    Scheduler scheduler({.carriers = 1});
    serve({.max_connections = 1, .connection_wait = 1h, .scheduler = &scheduler});
    TcpStream running = send_waiting_request();
    TcpStream waiting = send(get("/"));
    server_->shutdown();
    release_.count_down();
    for (TcpStream* client : {&running, &waiting}) {
      EXPECT_THAT(read_to_end(*client), is_last_reply(200));
      client->close();
    }
    server_.reset();
  }).join();
}

}  // namespace
}  // namespace bobbin::test
