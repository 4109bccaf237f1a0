#include <sys/syscall.h>

#include <thread>

#include <bobbin/park/sleep.hpp>
#include <bobbin/task/this_thread.hpp>

#include "net/sockets.hpp"
#include "support/refused_call.hpp"
#include "support/residence.hpp"

namespace bobbin::test {
namespace {

using detail::WaitReason;

void exchange_with_echo(TcpStream& stream, int times) {
  for (int exchange = 0; exchange < times; ++exchange) {
    stream.write_all("ping");
    ASSERT_EQ(read_some(stream), "ping");
  }
}

TEST(MigratingSocketTest, AReaderIsRescuedFromAStuckCarrier) {
  Connection connection;
  const std::jthread peer([&] { echo(connection.server); });
  Scheduler scheduler({.carriers = 2, .max_spares = 0});
  const auto talk = [&] {
    migrate_during([&] { exchange_with_echo(connection.client, 1); });
    exchange_with_echo(connection.client, 10);
    connection.client.shutdown_write();
  };
  scheduler.start(talk).join();
}

TEST(MigratingSocketTest, ACompactedReaderGetsItsDataIntoItsOwnFrame) {
  BOBBIN_SKIP_IN_FALLBACK();
  Connection connection;
  std::atomic<const void*> frame = nullptr;
  std::string received;
  auto reader = start_virtual_thread({.compact = true}, [&] {
    frame = __builtin_frame_address(0);
    received = read_some(connection.server);
  });
  ASSERT_TRUE(eventually([&] { return frame != nullptr && !is_in_memory(frame); }));
  connection.client.write_all("thaw");
  reader.join();
  EXPECT_EQ(received, "thaw");
}

TEST(Carriers, ARequestCostsNoEpollCtl) {
  Connection connection;
  Connection unwatched;
  Scheduler scheduler({.carriers = 1, .max_spares = 0});
  const auto echoer = scheduler.start([&] { echo(connection.server); });
  const auto converse = [&] {
    exchange_with_echo(connection.client, 3);
    if (!refuse_call(SYS_epoll_ctl, EPERM)) GTEST_SKIP() << "this machine has no seccomp filters";
    exchange_with_echo(connection.client, 100);
    EXPECT_THAT([&] { read_some(unwatched.server); }, fails_with(std::errc::operation_not_permitted, "cannot watch"));
  };
  scheduler.start(converse).join();
}

// The spinner's carrier watches the very socket that the other then waits for, and never takes its events.
TEST(Carriers, ASpinningThreadHoldsUpNoSocketOfAnotherCarrier) {
  Connection connection;
  std::atomic<const detail::Parker*> spinner_parker{nullptr};
  std::atomic<bool> is_spinning{false};
  Scheduler scheduler({.carriers = 2, .max_spares = 0});
  const auto spinner = scheduler.start([&] {
    spinner_parker = &detail::current_parker();
    EXPECT_EQ(read_some(connection.server), "spin");
    is_spinning = true;
    while (!this_thread::stop_requested()) {
    }
  });
  ASSERT_TRUE(eventually_parked(spinner_parker, WaitReason::kReadable));
  connection.client.write_all("spin");
  ASSERT_TRUE(eventually([&] { return is_spinning.load(); }));

  const auto echoer = scheduler.start([&] { echo(connection.server); });
  scheduler.start([&] { exchange_with_echo(connection.client, 100); }).join();
}

TEST(Carriers, ThreadsThatOnlyYieldDoNotStarveSockets) {
  Connection connection;
  Scheduler scheduler({.carriers = 1, .max_spares = 0});
  const auto yielder = scheduler.start([] {
    while (!this_thread::stop_requested()) this_thread::yield();
  });
  const auto echoer = scheduler.start([&] { echo(connection.server); });
  exchange_with_echo(connection.client, 20);
}

}  // namespace
}  // namespace bobbin::test
