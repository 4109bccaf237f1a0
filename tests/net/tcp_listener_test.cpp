#include <netinet/in.h>
#include <netinet/tcp.h>

#include <fstream>
#include <vector>

#include <bobbin/timer/manual_clock.hpp>

#include "net/sockets.hpp"
#include "support/process.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
using detail::WaitReason;

class TcpListenerTest : public SocketFixture {
 protected:
  TcpListener listener_ = TcpListener::bind(kLoopback, 0);
};
BOBBIN_ON_EVERY_THREAD_KIND(TcpListenerTest);

void expect_to_work(TcpListener& listener) {
  const auto client = TcpStream::connect(kLoopback, listener.port());
  EXPECT_EQ(listener.accept().peer_address(), client.local_address());
}

TEST_P(TcpListenerTest, SeveralAcceptorsTakeEachConnectionOnce) {
  constexpr std::size_t kClients = 200;
  std::atomic<std::size_t> accepted{0};
  std::vector<AnyThread> acceptors(4);
  for (AnyThread& acceptor : acceptors) {
    acceptor = start_until_parked(WaitReason::kReadable, [&] {
      for (;;) {
        TcpStream stream = listener_.accept();
        ++accepted;
        stream.write_all("welcome");
      }
    });
  }
  run([&] {
    std::vector<TcpStream> clients(kClients);
    for (TcpStream& client : clients) client = TcpStream::connect(kLoopback, listener_.port());
    for (TcpStream& client : clients) EXPECT_EQ(read_to_end(client), "welcome");
  });
  EXPECT_EQ(accepted, kClients);
}

TEST_P(TcpListenerTest, AcceptTimesOutAndTheListenerStaysUsable) {
  ManualClock clock;
  listener_.set_timeout(1s);
  auto acceptor = start([&] { EXPECT_THROW(std::ignore = listener_.accept(), Timeout); });
  clock.wait_for_timers(1);
  clock.advance(1s);
  acceptor.join();
  run([&] { expect_to_work(listener_); });
}

TEST_P(TcpListenerTest, AStopEndsAcceptAndTheListenerStaysUsable) {
  auto acceptor =
      start_until_parked(WaitReason::kReadable, [&] { EXPECT_THROW(std::ignore = listener_.accept(), Cancelled); });
  acceptor.request_stop();
  acceptor.join();
  run([&] { expect_to_work(listener_); });
}

TEST_P(TcpListenerTest, CloseFailsEveryAcceptor) {
  const auto accept = [&] { EXPECT_THAT([&] { return listener_.accept(); }, fails_as_closed()); };
  auto first = start_until_parked(WaitReason::kReadable, accept);
  auto second = start_until_parked(WaitReason::kReadable, accept);
  listener_.close();
  first.join();
  second.join();
  EXPECT_FALSE(listener_.is_open());
}

TEST_P(TcpListenerTest, RunningOutOfDescriptorsNamesTheLimitAndLosesNoConnection) {
  const auto client = TcpStream::connect(kLoopback, listener_.port());
  // Checked outside the shortage, since UBSan needs descriptors to check a polymorphic object.
  const auto in_shortage = [](auto call) {
    return [call] {
      const LoweredLimit shortage(RLIMIT_NOFILE, 0);
      call();
    };
  };
  run([&] {
    const auto names_the_limit = fails_with(std::errc::too_many_files_open, "ulimit -n");
    EXPECT_THAT(in_shortage([&] { return listener_.accept(); }), names_the_limit);
    EXPECT_THAT(in_shortage([&] { return TcpStream::connect(kLoopback, listener_.port()); }), names_the_limit);
    EXPECT_THAT(in_shortage([&] { return TcpListener::bind(kLoopback, 0); }), names_the_limit);
    EXPECT_EQ(listener_.accept().peer_address(), client.local_address());
  });
}

TEST(TcpListener, AConnectionResetInTheBacklogHoldsUpNoOther) {
  auto listener = TcpListener::bind(kLoopback, 0);
  auto quitter = TcpStream::connect(kLoopback, listener.port());
  reset(quitter);
  const auto client = TcpStream::connect(kLoopback, listener.port());
  TcpStream accepted = listener.accept();
  if (accepted.peer_address() != client.local_address()) accepted = listener.accept();
  EXPECT_EQ(accepted.peer_address(), client.local_address());
}

TEST(TcpListener, HasTheSystemsFullBacklog) {
  std::uint32_t largest = 0;
  ASSERT_TRUE(std::ifstream("/proc/sys/net/core/somaxconn") >> largest);
  const auto listener = TcpListener::bind(kLoopback, 0);
  tcp_info info{};
  socklen_t size = sizeof info;
  ASSERT_EQ(getsockopt(listener.native_handle(), IPPROTO_TCP, TCP_INFO, &info, &size), 0);
  EXPECT_EQ(info.tcpi_sacked, largest);  // where a listener reports its backlog
}

TEST(TcpListener, APortIsSharedOnlyByThoseWhoAsk) {
  const auto first = TcpListener::bind(kLoopback, 0, {.reuse_port = true});
  const std::uint16_t port = first.port();
  EXPECT_EQ(TcpListener::bind(kLoopback, port, {.reuse_port = true}).port(), port);
  EXPECT_THAT([&] { return TcpListener::bind(kLoopback, port); },
              fails_with(std::errc::address_in_use, first.local_address().to_string()));
}

TEST(TcpListener, ListenersThatShareAPortShareItsConnections) {
  auto first = TcpListener::bind(kLoopback, 0, {.reuse_port = true});
  auto second = TcpListener::bind(kLoopback, first.port(), {.reuse_port = true});
  std::vector<TcpStream> clients(64);  // the kernel deals them out by a hash of their ports
  for (TcpStream& client : clients) client = TcpStream::connect(kLoopback, first.port());
  EXPECT_TRUE(first.accept().is_open());
  EXPECT_TRUE(second.accept().is_open());
}

TEST(TcpListener, RebindsWhileEarlierConnectionsLinger) {
  const Connection connection;
  const std::uint16_t port = connection.server.local_address().port;
  EXPECT_EQ(TcpListener::bind(kLoopback, port).port(), port);
}

TEST(TcpListener, NoSocketSurvivesExec) {
  const Connection connection;
  const auto listener = TcpListener::bind(kLoopback, 0);
  for (const int number :
       {listener.native_handle(), connection.client.native_handle(), connection.server.native_handle()}) {
    EXPECT_EQ(fcntl(number, F_GETFD), FD_CLOEXEC);
  }
}

bool has_ipv6_loopback() {
  for (std::ifstream addresses("/proc/net/if_inet6"); addresses;) {
    if (std::string word; addresses >> word && word == std::string(31, '0') + "1") return true;
  }
  return false;
}

TEST(TcpListener, ServesIpv6) {
  if (!has_ipv6_loopback()) GTEST_SKIP() << "this machine has no ::1";
  auto listener = TcpListener::bind("::1", 0);
  auto client = TcpStream::connect("::1", listener.port());
  TcpStream server = listener.accept();
  client.write_all("six");
  EXPECT_EQ(read_some(server), "six");
  EXPECT_EQ(server.peer_address(), client.local_address());
  EXPECT_EQ(client.peer_address().to_string(), "[::1]:" + std::to_string(listener.port()));
}

TEST(TcpListener, AnIpv6SocketTakesIpv4ClientsUnlessToldNotTo) {
  if (!has_ipv6_loopback()) GTEST_SKIP() << "this machine has no ::1";
  auto listener = TcpListener::bind("::ffff:127.0.0.1", 0);
  expect_to_work(listener);
  EXPECT_THAT([] { return TcpListener::bind("::ffff:127.0.0.1", 0, {.ipv6_only = true}); },
              fails_with(std::errc::invalid_argument));
}

}  // namespace
}  // namespace bobbin::test
