#include <cstdlib>
#include <stop_token>

#include <bobbin/park/sleep.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "net/sockets.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
using detail::WaitReason;

class InterruptionTest : public SocketFixture, protected Connection {};
BOBBIN_ON_EVERY_THREAD_KIND(InterruptionTest);

void write_without_end(TcpStream& stream) {
  const std::string block(1U << 20U, 'x');
  for (;;) stream.write_all(block);
}

TEST_P(InterruptionTest, AReadTimesOutAndTheStreamStaysUsable) {
  ManualClock clock;
  server.set_timeout(5s);
  auto reader = start([&] { EXPECT_THROW(read_some(server), Timeout); });
  clock.wait_for_timers(1);
  clock.advance(4s);
  EXPECT_EQ(clock.armed_timers(), 1U);
  clock.advance(1s);
  reader.join();
  client.write_all("late");
  run([&] { EXPECT_EQ(read_some(server), "late"); });
}

TEST_P(InterruptionTest, OneTimeoutCoversAllOfWriteAll) {
  const int small = 65536;
  ASSERT_EQ(setsockopt(client.native_handle(), SOL_SOCKET, SO_SNDBUF, &small, sizeof small), 0);
  ASSERT_EQ(setsockopt(server.native_handle(), SOL_SOCKET, SO_RCVBUF, &small, sizeof small), 0);
  ManualClock clock;
  client.set_timeout(5s);
  auto writer = start([&] { EXPECT_THROW(client.write_all(std::string(8U << 20U, 'x')), Timeout); });
  clock.wait_for_timers(1);
  clock.advance(3s);
  for (std::size_t taken = 0; taken < 1U << 20U;) taken += read_some(server).size();
  clock.advance(2s);
  writer.join();
}

TEST_P(InterruptionTest, AZeroTimeoutTakesWhatIsThere) {
  server.set_timeout(0s);
  run([&] {
    for (const char* message : {"one", "after a short read"}) {
      client.write_all(message);
      await_events(server, POLLIN);
      EXPECT_EQ(read_some(server), message);
    }
    EXPECT_THROW(read_some(server), Timeout);
  });
}

TEST_P(InterruptionTest, WithTimeoutEndsARead) {
  run([&] { EXPECT_THROW(with_timeout(1ms, [&] { read_some(server); }), Timeout); });
}

TEST_P(InterruptionTest, AStopEndsWaitsAndTheStreamStaysUsable) {
  auto reader = start_until_parked(WaitReason::kReadable, [&] { EXPECT_THROW(read_some(server), Cancelled); });
  auto writer = start_until_parked(WaitReason::kWritable, [&] { EXPECT_THROW(write_without_end(server), Cancelled); });
  reader.request_stop();
  writer.request_stop();
  reader.join();
  writer.join();
  client.write_all("still here");
  run([&] { EXPECT_EQ(read_some(server), "still here"); });
}

TEST_P(InterruptionTest, AStoppedTaskIsCancelledOnEntryUnlessShielded) {
  auto listener = TcpListener::bind(kLoopback, 0);
  const auto pending = TcpStream::connect(kLoopback, listener.port());
  client.write_all("kept");
  const auto stopped_task = [&] {
    EXPECT_THROW(read_some(server), Cancelled);
    EXPECT_THROW(std::ignore = server.write("lost"), Cancelled);
    EXPECT_THROW(server.write_all("lost"), Cancelled);
    EXPECT_THROW(std::ignore = listener.accept(), Cancelled);
    EXPECT_THROW(std::ignore = TcpStream::connect(kLoopback, listener.port()), Cancelled);
    const StopShield shield;
    EXPECT_EQ(read_some(server), "kept");
    EXPECT_EQ(listener.accept().peer_address(), pending.local_address());
    server.write_all("sent");
  };
  run([&] { while_stopped(stopped_task); });
  EXPECT_EQ(read_some(client), "sent");
}

TEST_P(InterruptionTest, TheCloserMayDestroyTheStreamUnderParkedCalls) {
  auto stream = std::make_unique<TcpStream>(std::move(server));
  TcpStream& borrowed = *stream;
  const std::string too_much(64U << 20U, 'x');
  auto reader =
      start_until_parked(WaitReason::kReadable, [&] { EXPECT_THAT([&] { read_some(borrowed); }, fails_as_closed()); });
  auto writer = start_until_parked(WaitReason::kWritable,
                                   [&] { EXPECT_THAT([&] { borrowed.write_all(too_much); }, fails_as_closed()); });
  run([&] {
    stream->close();
    stream.reset();
  });
  reader.join();
  writer.join();
}

TEST_P(InterruptionTest, AClosedReaderNeverGetsTheBytesOfItsNumbersNextOwner) {
  auto listener = TcpListener::bind(kLoopback, 0);
  const int number = server.native_handle();
  const int duplicate = fcntl(number, F_DUPFD_CLOEXEC, number + 100);
  auto reader =
      start_until_parked(WaitReason::kReadable, [&] { EXPECT_THAT([&] { read_some(server); }, fails_as_closed()); });
  run([&] {
    server.close();
    std::vector<TcpStream> newer;  // the lowest free number is taken first
    std::size_t connections = 0;
    for (; newer.empty() || newer.back().native_handle() != number; ++connections) {
      TcpStream stream = TcpStream::connect(kLoopback, listener.port());
      if (stream.native_handle() <= number) {
        newer.push_back(std::move(stream));
      } else {
        this_thread::sleep_for(1ms);  // the watchdog has a file open under the number
      }
    }
    TcpStream peer;
    for (std::size_t accepted = 0; accepted < connections; ++accepted) peer = listener.accept();
    client.write_all("old");  // an event for the old file, which the duplicate keeps in epoll
    peer.write_all("new");
    reader.join();
    EXPECT_THAT([&] { read_some(server); }, fails_as_closed());
    server.close();
    EXPECT_EQ(read_some(newer.back()), "new");
  });
  close(duplicate);
}

TEST_P(InterruptionTest, CloseRacesWithBusyCalls) {
  for (std::size_t round = 0; round < scaled(500); ++round) {
    Connection connection;
    std::atomic<std::size_t> exchanges{0};
    auto talker = start([&] {
      const auto talk = [&] {
        for (;; ++exchanges) {
          connection.client.write_all("x");
          read_some(connection.server);
        }
      };
      EXPECT_THROW(talk(), std::system_error);
    });
    ASSERT_TRUE(eventually([&] { return exchanges >= round % 8; }));
    connection.server.close();
    talker.join();
  }
}

TEST(ClosedSocket, FailsEveryCall) {
  Connection connection;
  connection.client.close();
  TcpStream never_opened;
  for (TcpStream* stream : {&connection.client, &never_opened}) {
    stream->set_timeout(1s);
    stream->close();
    EXPECT_FALSE(stream->is_open());
    EXPECT_EQ(stream->native_handle(), -1);
    EXPECT_THAT([&] { read_some(*stream); }, fails_as_closed());
    EXPECT_THAT([&] { stream->write_all(""); }, fails_as_closed());
    EXPECT_THAT([&] { stream->shutdown_write(); }, fails_as_closed());
    EXPECT_THAT([&] { stream->set_no_delay(true); }, fails_as_closed());
    EXPECT_THAT([&] { return stream->local_address(); }, fails_as_closed());
    EXPECT_THAT([&] { return stream->peer_address(); }, fails_as_closed());
  }
  EXPECT_THAT([] { return TcpListener().accept(); }, fails_as_closed());
  EXPECT_THAT([] { return TcpListener().port(); }, fails_as_closed());
}

[[noreturn]] void exit_with_parked_readers(int status) {
  static std::array<std::atomic<const detail::Parker*>, 50> parkers{};
  Scheduler scheduler({.carriers = 1, .max_spares = 0});  // exit() does not destroy it
  for (auto& parker : parkers) {
    scheduler
        .start([&parker] {
          Connection connection;
          parker = &detail::current_parker();
          read_some(connection.server);
        })
        .detach();
  }
  for (auto& parker : parkers) {
    if (!eventually_parked(parker, WaitReason::kReadable)) std::abort();
  }
  scheduler.start([] {}).join();  // a reader gives its reason just before it leaves the carrier
  std::exit(status);              // NOLINT(concurrency-mt-unsafe): it is what returning from main does
}

TEST(ParkedReaderDeathTest, DoesNotHoldUpTheExit) {
  EXPECT_EXIT(exit_with_parked_readers(7), testing::ExitedWithCode(7), "^$");
}

}  // namespace
}  // namespace bobbin::test
