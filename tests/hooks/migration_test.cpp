#include <cerrno>
#include <mutex>

#include <bobbin/sync/latch.hpp>

#include "base/own_errno.hpp"
#include "hooks/fixture.hpp"
#include "support/residence.hpp"

namespace bobbin::test {
namespace {

TEST(HookedMigration, ACallThatEndsOnAnotherCarrierSetsThatOnesErrnoAndKeepsItsLock) {
  Scheduler scheduler({.carriers = 2, .max_spares = 0});
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  const timeval limit{.tv_sec = 0, .tv_usec = 1000};
  ASSERT_EQ(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), 0);
  const auto time_out = [&] {
    char byte = 0;
    detail::own_errno() = 0;
    EXPECT_EQ(read(ends[0], &byte, 1), -1);
    EXPECT_EQ(detail::own_errno(), EAGAIN);
  };
  std::recursive_mutex lock;
  const auto move_with_lock = [&] {
    const std::scoped_lock held(lock);
    migrate_during(time_out);
    ASSERT_TRUE(lock.try_lock());
    lock.unlock();
  };
  scheduler.start({.may_migrate = true}, move_with_lock).join();
  for (const int end : ends) close(end);
}

TEST(HookedMigration, AThreadStaysWhereItIsForCallOnce) {
  Scheduler scheduler({.carriers = 2, .max_spares = 0});
  std::once_flag once;
  const auto initialize = [] {
    const pid_t home = gettid();
    std::atomic<bool> is_done = false;
    const auto rival = start_virtual_thread([&] {
      while (!is_done) this_thread::yield();
    });
    for (int turn = 0; turn < 2000; ++turn) {
      start_virtual_thread([] {}).detach();
      this_thread::yield();
      EXPECT_EQ(gettid(), home);
    }
    is_done = true;
  };
  const auto call_and_move = [&] {
    std::call_once(once, initialize);
    migrate_during();
  };
  scheduler.start({.may_migrate = true}, call_and_move).join();
}

}  // namespace
}  // namespace bobbin::test
