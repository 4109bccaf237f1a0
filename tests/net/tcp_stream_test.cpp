#include <netinet/in.h>
#include <netinet/tcp.h>

#include <random>
#include <vector>

#include <bobbin/task/pin_guard.hpp>

#include "net/sockets.hpp"

namespace bobbin::test {
namespace {

using detail::WaitReason;

class TcpStreamTest : public SocketFixture, protected Connection {};
BOBBIN_ON_EVERY_THREAD_KIND(TcpStreamTest);

std::string noise(std::size_t size) {
  std::minstd_rand random(size);
  std::string text(size, '\0');
  for (char& byte : text) byte = static_cast<char>(random());
  return text;
}

TEST_P(TcpStreamTest, AReadWaitsForBytes) {
  auto reader = start_until_parked(WaitReason::kReadable, [&] { EXPECT_EQ(read_some(server), "hello"); });
  run([&] { client.write_all("hello"); });
  reader.join();
}

TEST_P(TcpStreamTest, APinnedThreadCanWait) {
  auto reader = start_until_parked(WaitReason::kReadable, [&] {
    const PinGuard pin;
    EXPECT_EQ(read_some(server), "hello");
  });
  client.write_all("hello");
  reader.join();
}

TEST_P(TcpStreamTest, CarriesByteSpans) {
  run([&] {
    const std::array sent{std::byte{0}, std::byte{0xff}, std::byte{7}};
    std::array<std::byte, 3> received{};
    client.write_all(sent);
    EXPECT_EQ(server.read(received), sent.size());
    EXPECT_EQ(received, sent);
  });
}

TEST_P(TcpStreamTest, EmptyBuffersNeitherWaitNorConsume) {
  run([&] {
    EXPECT_EQ(server.read(std::span<char>()), 0U);
    EXPECT_EQ(client.write(""), 0U);
    client.write_all("");
    client.write_all("x");
    EXPECT_EQ(server.read(std::span<char>()), 0U);
    EXPECT_EQ(read_some(server), "x");
  });
}

TEST_P(TcpStreamTest, OneThreadReadsWhileAnotherWrites) {
  const std::string sent = noise(scaled(16U << 20U));
  auto echoer = start([&] { echo(server); });
  auto writer = start([&] {
    client.write_all(sent);
    client.shutdown_write();
  });
  run([&] { EXPECT_TRUE(read_to_end(client) == sent); });
  writer.join();
  echoer.join();
}

TEST_P(TcpStreamTest, WriteSaysHowMuchItTook) {
  const int small = 4096;
  ASSERT_EQ(setsockopt(client.native_handle(), SOL_SOCKET, SO_SNDBUF, &small, sizeof small), 0);
  const std::string offered = noise(1U << 20U);
  run([&] {
    const std::size_t taken = client.write(offered);
    EXPECT_GT(taken, 0U);
    EXPECT_LT(taken, offered.size());
    client.close();
    EXPECT_TRUE(read_to_end(server) == offered.substr(0, taken));
  });
}

TEST_P(TcpStreamTest, HalfCloseLeavesTheOtherDirectionOpen) {
  auto responder = start([&] {
    server.write_all("got " + read_to_end(server));
    server.close();
  });
  run([&] {
    client.write_all("it");
    client.shutdown_write();
    EXPECT_THAT([&] { client.write_all("more"); }, fails_with(std::errc::broken_pipe));
    EXPECT_EQ(read_to_end(client), "got it");
    EXPECT_EQ(read_some(client), "");
  });
  responder.join();
}

TEST_P(TcpStreamTest, AResetFailsReadsAndWritesWithoutASignal) {
  const SocketAddress peer = client.local_address();
  auto reader = start_until_parked(WaitReason::kReadable, [&] {
    EXPECT_THAT([&] { read_some(server); }, fails_with(std::errc::connection_reset));
    EXPECT_THAT([&] { server.write_all("x"); }, fails_with(std::errc::broken_pipe));
    server.shutdown_write();
    EXPECT_EQ(server.peer_address(), peer);
  });
  reset(client);
  reader.join();
}

TEST_P(TcpStreamTest, TheEndThatComesWithTheLastBytesIsSeen) {
  const int on = 1;  // so that the bytes and the FIN are one segment, and one event
  ASSERT_EQ(setsockopt(client.native_handle(), IPPROTO_TCP, TCP_CORK, &on, sizeof on), 0);
  auto reader = start_until_parked(WaitReason::kReadable, [&] {
    EXPECT_EQ(read_some(server), "last");
    EXPECT_EQ(read_some(server), "");
  });
  client.write_all("last");
  client.shutdown_write();
  reader.join();
}

TEST_P(TcpStreamTest, BytesAndTheEndAfterAShortReadAreSeen) {
  run([&] {
    client.write_all("first");
    EXPECT_EQ(read_some(server), "first");
    client.write_all("last");
    client.close();
    await_events(server, POLLRDHUP);
    EXPECT_EQ(read_some(server), "last");
    EXPECT_EQ(read_some(server), "");
  });
}

TEST_P(TcpStreamTest, BytesBehindUrgentDataAreSeen) {
  const int on = 1;
  const int off = 0;
  ASSERT_EQ(setsockopt(client.native_handle(), IPPROTO_TCP, TCP_CORK, &on, sizeof on), 0);
  client.set_no_delay(true);
  auto reader = start_until_parked(WaitReason::kReadable, [&] {
    std::string received;
    while (received.size() < 4) received += read_some(server);
    EXPECT_EQ(received, "abcd");
  });
  ASSERT_EQ(send(client.native_handle(), "ab!", 3, MSG_OOB), 3);  // a read stops short at the "!"
  client.write_all("cd");
  ASSERT_EQ(setsockopt(client.native_handle(), IPPROTO_TCP, TCP_CORK, &off, sizeof off), 0);
  reader.join();
}

// Enough waits through enough pollers for the descriptor to move between them, be unregistered and be registered again.
TEST_P(TcpStreamTest, ThreadsOnDifferentCarriersTakeTurns) {
  std::vector<std::unique_ptr<Scheduler>> schedulers(6);
  for (auto& scheduler : schedulers) scheduler = std::make_unique<Scheduler>(SchedulerOptions{.carriers = 1});
  auto echoer = start([&] { echo(server); });
  std::minstd_rand random(1);
  for (int turn = 0; turn < 200; ++turn) {
    const auto converse = [&, exchanges = 1 + (random() % 12)] {
      for (std::size_t exchange = 0; exchange < exchanges; ++exchange) {
        client.write_all(std::to_string(exchange));
        ASSERT_EQ(read_some(client), std::to_string(exchange));
      }
    };
    if (const std::size_t where = random() % (schedulers.size() + 1); where < schedulers.size()) {
      schedulers[where]->start(converse).join();
    } else {
      run(converse);
    }
  }
}

TEST_P(TcpStreamTest, AMessageOrdersTheMemoryAroundIt) {
  int plain = 0;  // ThreadSanitizer is the judge
  auto writer = start([&] {
    plain = 1;
    client.write_all("x");
  });
  await_events(server, POLLIN);
  EXPECT_EQ(read_some(server), "x");
  EXPECT_EQ(plain, 1);
}

TEST(TcpStream, KnowsBothEnds) {
  const Connection connection;
  EXPECT_EQ(connection.client.local_address(), connection.server.peer_address());
  EXPECT_EQ(connection.client.peer_address(), connection.server.local_address());
  EXPECT_NE(connection.client.local_address(), connection.client.peer_address());
  EXPECT_EQ(connection.client.peer_address().host, kLoopback);
}

TEST(TcpStream, SetsNoDelay) {
  Connection connection;
  for (const bool enabled : {true, false}) {
    connection.client.set_no_delay(enabled);
    int value = -1;
    socklen_t size = sizeof value;
    ASSERT_EQ(getsockopt(connection.client.native_handle(), IPPROTO_TCP, TCP_NODELAY, &value, &size), 0);
    EXPECT_EQ(value != 0, enabled);
  }
}

TEST(TcpStream, AssignmentClosesTheOldConnectionAndKeepsTheNew) {
  Connection old;
  Connection replacement;
  old.client = std::move(replacement.client);
  EXPECT_EQ(read_some(old.server), "");
  old.client.write_all("x");
  EXPECT_EQ(read_some(replacement.server), "x");
}

}  // namespace
}  // namespace bobbin::test
