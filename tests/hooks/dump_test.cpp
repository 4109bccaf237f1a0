#include <mutex>
#include <shared_mutex>
#include <thread>

#include <gmock/gmock.h>

#include <bobbin/bobbin.hpp>

#include "fixture.hpp"

namespace bobbin::test {
namespace {

TEST(HookedDumpDeathTest, ListsADeadlockOfStandardLocksAcrossBothKindsOfThread) {
  const auto deadlock = [] {
    std::mutex first;
    std::shared_mutex second;
    Latch both_hold(2);
    const auto cross = [&](auto& held, auto& wanted) {
      const std::scoped_lock lock(held);
      both_hold.count_down();
      both_hold.wait();
      wanted.lock();
    };
    start_virtual_thread([&] { cross(first, second); }).detach();
    std::thread([&] { cross(second, first); }).detach();
    std::string dump;
    static_cast<void>(eventually([&] { return (dump = thread_dump()).find("1 deadlock") != std::string::npos; }));
    std::cerr << dump;
    std::_Exit(0);
  };
  EXPECT_EXIT(deadlock(), testing::ExitedWithCode(0),
              testing::AllOf(testing::HasSubstr("1 deadlock"), testing::HasSubstr("a pthread mutex"),
                             testing::HasSubstr("a pthread rwlock")));
}

TEST(HookedDump, ShowsStoppedTasksThatGoOnWaitingWithTheCure) {
  const SocketPair sockets;
  auto pool = single_thread_executor();
  auto threads = virtual_thread_per_task_executor();
  Latch begun(2);
  const auto read_in_a_scope = [&] {
    begun.count_down();
    with_timeout(std::chrono::hours(1), [&] { return read_byte(sockets.near()); });
  };
  const std::array tasks{pool.submit(read_in_a_scope), threads.submit(read_in_a_scope)};
  begun.wait();
  EXPECT_THAT(thread_dump(), testing::Not(testing::HasSubstr("asked to stop")));
  for (const Future<void>& task : tasks) task.cancel();
  const std::string shown = "to become readable, although it was asked to stop\n *Cure: [^\n]*CancellableCalls";
  EXPECT_TRUE(eventually([&] { return testing::Value(thread_dump(), testing::ContainsRegex(shown + ".*" + shown)); }))
      << thread_dump();
  EXPECT_THAT(thread_dump(DumpFormat::kJson),
              testing::ContainsRegex(R"("ignoredStop": \{"millisSinceRequest": [0-9]+, "cure": "In your own code)"));
  sockets.send_to_near();
  sockets.send_to_near();
  for (const Future<void>& task : tasks) task.cancel_and_wait();
  EXPECT_THAT(thread_dump(), testing::Not(testing::HasSubstr("readable, although")));
}

}  // namespace
}  // namespace bobbin::test
