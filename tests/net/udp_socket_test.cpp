#include <bobbin/net/udp_socket.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "net/sockets.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;

std::string next_datagram(UdpSocket& socket) {
  std::array<char, 16> buffer{};
  return {buffer.data(), socket.receive(buffer)};
}

class UdpSocketTest : public SocketFixture {
 protected:
  UdpSocket server_ = UdpSocket::bind(kLoopback, 0);
  UdpSocket client_ = UdpSocket::connect(kLoopback, server_.port());
};
BOBBIN_ON_EVERY_THREAD_KIND(UdpSocketTest);

TEST_P(UdpSocketTest, KeepsEachDatagramWholeAndNamesItsSender) {
  const AnyThread echoing = start_until_parked(detail::WaitReason::kReadable, [&] {
    for (std::array<char, 1500> buffer{};;) {
      const Datagram datagram = server_.receive_from(buffer);
      server_.send_to(std::string_view(buffer.data(), datagram.size), datagram.sender);
    }
  });
  run([&] {
    for (const char* text : {"one", "", "three"}) client_.send(text);
    for (const char* text : {"one", "", "three"}) EXPECT_EQ(next_datagram(client_), text);
    auto stranger = UdpSocket::bind(kLoopback, 0);
    stranger.send_to("ignored", client_.local_address());
    stranger.send_to("by name", {"localhost", server_.port()});
    EXPECT_EQ(next_datagram(stranger), "by name");
    client_.send("four");
    EXPECT_EQ(next_datagram(client_), "four");
  });
}

TEST_P(UdpSocketTest, SeveralThreadsReceiveAtOnce) {
  std::atomic<int> received = 0;
  std::vector<AnyThread> receivers(4);
  for (AnyThread& receiver : receivers) {
    receiver =
        start_until_parked(detail::WaitReason::kReadable, [&] { received += std::stoi(next_datagram(server_)); });
  }
  for (const char* number : {"1", "2", "4", "8"}) client_.send(number);
  for (AnyThread& receiver : receivers) receiver.join();
  EXPECT_EQ(received, 15);
}

TEST_P(UdpSocketTest, AWaitEndsOnATimeoutAStopAndAClose) {
  ManualClock clock;
  server_.set_timeout(1h);
  AnyThread waiter = start([&] {
    EXPECT_THROW(next_datagram(server_), Timeout);
    EXPECT_THROW(next_datagram(server_), Cancelled);
    EXPECT_THROW(client_.send("late"), Cancelled);
  });
  clock.settle();
  clock.advance(1h);
  clock.settle();
  waiter = {};
  waiter = start_until_parked(detail::WaitReason::kReadable,
                              [&] { EXPECT_THAT([&] { next_datagram(server_); }, fails_as_closed()); });
  server_.close();
  waiter.join();
}

TEST_P(UdpSocketTest, FailuresNameTheirCauseAndLeaveItUsable) {
  run([&] {
    client_.send(std::string(17, 'x'));
    client_.send("fits");
    EXPECT_THAT([&] { next_datagram(server_); }, fails_with(std::errc::message_size, "17 bytes"));
    EXPECT_EQ(next_datagram(server_), "fits");
    EXPECT_THAT([&] { client_.send(std::string(70'000, 'x')); }, fails_with(std::errc::message_size));
    EXPECT_THAT([&] { server_.send("to nobody"); }, fails_with(std::errc::destination_address_required));
    EXPECT_THAT([&] { std::ignore = UdpSocket::bind(kLoopback, server_.port()); },
                fails_with(std::errc::address_in_use));

    // The client receives only from the server, so to any other socket its port is closed.
    auto stranger = UdpSocket::connect(kLoopback, client_.port());
    stranger.send("anybody?");
    EXPECT_THAT([&] { next_datagram(stranger); }, fails_with(std::errc::connection_refused));
  });
}

}  // namespace
}  // namespace bobbin::test
