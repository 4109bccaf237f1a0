#include <cerrno>
#include <mutex>

#include <bobbin/sync/latch.hpp>

#include "hooks/fixture.hpp"
#include "support/residence.hpp"

namespace bobbin::test {
namespace {

TEST(HookedMigration, ACallThatEndsOnAnotherCarrierSetsItsOwnErrnoAndKeepsItsLock) {
  Scheduler scheduler({.carriers = 2, .max_spares = 0});
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  const timeval limit{.tv_sec = 0, .tv_usec = 1000};
  ASSERT_EQ(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), 0);
  const auto time_out = [&] {
    char byte = 0;
    errno = 0;
    EXPECT_EQ(read(ends[0], &byte, 1), -1);
    EXPECT_EQ(errno, EAGAIN);
  };
  std::recursive_mutex lock;
  const auto move_with_lock = [&] {
    const std::scoped_lock held(lock);
    migrate_during(time_out);
    ASSERT_TRUE(lock.try_lock());
    lock.unlock();
  };
  scheduler.start(move_with_lock).join();
  for (const int end : ends) close(end);
}

// std::call_once passes its callable in thread-local variables.
TEST(HookedMigration, AThreadMayMoveInsideCallOnce) {
  Scheduler scheduler({.carriers = 2, .max_spares = 0});
  std::once_flag once;
  int calls = 0;
  const auto initialize = [&] {
    migrate_during();
    if (++calls < 3) throw std::runtime_error("again");
  };
  std::vector<VirtualThread> threads(4);
  for (VirtualThread& thread : threads) {
    thread = scheduler.start([&] {
      try {
        std::call_once(once, initialize);
      } catch (const std::runtime_error&) {
        // The next caller has its turn.
      }
    });
  }
  for (VirtualThread& thread : threads) thread.join();
  EXPECT_EQ(calls, 3);
}

}  // namespace
}  // namespace bobbin::test
