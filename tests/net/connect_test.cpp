#include "net/connect.hpp"

#include <latch>
#include <vector>

#include <bobbin/offload/offload.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "net/socket.hpp"
#include "net/sockets.hpp"
#include "offload/blocking_pool.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
using detail::Endpoint;
using detail::WaitReason;

constexpr std::ptrdiff_t kOffloadThreads = 64;

class ConnectTest : public SocketFixture {};
BOBBIN_ON_EVERY_THREAD_KIND(ConnectTest);

Endpoint loopback_endpoint(std::uint16_t port) { return *Endpoint::parse(std::string(kLoopback), port); }

// A port that is ours for as long as `connection` lives, and on which nobody listens.
std::uint16_t refusing_port(const Connection& connection) { return connection.server.local_address().port; }

// While it lives, no lookup gets an answer.
class StuckResolver : detail::Immovable {
 public:
  StuckResolver() {
    // A pool that makes no progress adds a few threads each second.
    for (std::ptrdiff_t thread = 0; thread < 16 * kOffloadThreads; ++thread) {
      detail::lookup_pool().post(*detail::make_work([gate = gate_] { gate->wait(); }).release());
    }
  }
  ~StuckResolver() { gate_->count_down(); }

 private:
  std::shared_ptr<std::latch> gate_ = std::make_shared<std::latch>(1);
};

TEST_P(ConnectTest, ResolvesNames) {
  run([] {
    auto listener = TcpListener::bind("localhost", 0);
    const auto client = TcpStream::connect("localhost", listener.port());
    EXPECT_EQ(listener.accept().peer_address(), client.local_address());
  });
}

TEST_P(ConnectTest, AnUnknownNameIsQuotedInTheError) {
  run([] {
    // An address with a bad zone fails inside getaddrinfo(), which asks no name service.
    EXPECT_THAT([] { return TcpStream::connect("::1%bad\n", 80); },
                testing::ThrowsMessage<std::system_error>(testing::HasSubstr(R"(cannot resolve "::1%bad\n")")));
  });
}

TEST_P(ConnectTest, AStuckLookupYieldsToATimeoutAndAStopAndHoldsUpNoLiteral) {
  const auto listener = TcpListener::bind(kLoopback, 0);
  const StuckResolver stuck;
  auto connector = start_until_parked(WaitReason::kOffload, [&] {
    EXPECT_THROW(std::ignore = TcpStream::connect("localhost", listener.port()), Cancelled);
  });
  run([&] {
    EXPECT_THROW(std::ignore = TcpStream::connect("localhost", listener.port(), 1ms), Timeout);
    EXPECT_TRUE(TcpStream::connect(kLoopback, listener.port()).is_open());
  });
}

TEST_P(ConnectTest, ARefusalNamesTheAddress) {
  const Connection connection;
  run([&] {
    EXPECT_THAT([&] { return TcpStream::connect(kLoopback, refusing_port(connection)); },
                fails_with(std::errc::connection_refused, connection.server.local_address().to_string()));
  });
}

TEST_P(ConnectTest, ASilentServerYieldsToATimeoutAndAStop) {
  const SilentListener silent;
  auto connector = start_until_parked(WaitReason::kWritable, [&] {
    EXPECT_THROW(std::ignore = TcpStream::connect(kLoopback, silent.listener.port()), Cancelled);
  });
  run([&] { EXPECT_THROW(std::ignore = TcpStream::connect(kLoopback, silent.listener.port(), 1ms), Timeout); });
}

TEST_P(ConnectTest, WaitsForASlowHandshake) {
  SilentListener silent;
  auto client = start_until_parked(WaitReason::kWritable,
                                   [&] { TcpStream::connect(kLoopback, silent.listener.port()).write_all("at last"); });
  std::ignore = silent.listener.accept();  // makes room for the next SYN
  TcpStream server = silent.listener.accept();
  EXPECT_EQ(read_to_end(server), "at last");
}

TEST_P(ConnectTest, TriesEveryAddressWithItsShareOfTheTime) {
  const Connection connection;
  const SilentListener silent;
  const auto listener = TcpListener::bind(kLoopback, 0);
  const std::array endpoints{loopback_endpoint(silent.listener.port()), loopback_endpoint(refusing_port(connection)),
                             loopback_endpoint(listener.port())};
  ManualClock clock;
  auto client = start([&] { EXPECT_EQ(connect_to_any(endpoints, deadline_after(3s))->peer.port(), listener.port()); });
  clock.wait_for_timers(1);
  clock.advance(1s);
  client.join();
}

TEST(Connect, LookupsOnEveryOffloadThreadAtOnceFinish) {
  const auto listener = TcpListener::bind("localhost", 0);
  std::latch all_offloaded(kOffloadThreads);
  std::vector<VirtualThread> threads(kOffloadThreads);
  for (VirtualThread& thread : threads) {
    thread = start_virtual_thread([&] {
      offload([&] {
        all_offloaded.arrive_and_wait();
        EXPECT_TRUE(TcpStream::connect("localhost", listener.port()).is_open());
      });
    });
  }
  for (VirtualThread& thread : threads) thread.join();
}

TEST(Connect, RejectsWhatCannotBeAHost) {
  for (const std::string& host : {std::string(), std::string("127.0.0.1\0x", 11), std::string(256, 'x')}) {
    EXPECT_THROW(std::ignore = TcpStream::connect(host, 80), std::invalid_argument);
    EXPECT_THROW(std::ignore = TcpListener::bind(host, 0), std::invalid_argument);
  }
}

TEST(Connect, RunningOutOfPortsNamesTheSetting) {
  EXPECT_THAT([] { throw_connect_error(EADDRNOTAVAIL, loopback_endpoint(80)); },
              fails_with(std::errc::address_not_available, "net.ipv4.ip_local_port_range"));
}

}  // namespace
}  // namespace bobbin::test
