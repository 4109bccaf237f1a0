#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include <bobbin/sync/wait_for_signal.hpp>

#include "sync/fixture.hpp"

namespace bobbin::test {
namespace {

class WaitForSignalTest : public SyncTest {
 protected:
  void SetUp() override { ASSERT_FALSE(wait_for_signal_for({SIGUSR1, SIGUSR2}, 0s).has_value()); }

  static void send(int signal) { ASSERT_EQ(kill(getpid(), signal), 0); }
};
BOBBIN_ON_EVERY_THREAD_KIND(WaitForSignalTest);

TEST_P(WaitForSignalTest, WakesAllWhoWaitForThatSignal) {
  ManualClock clock;
  AnyThread one = start_timed(clock, 1, [] { EXPECT_EQ(wait_for_signal_for({SIGUSR2}, 1h), SIGUSR2); });
  AnyThread both = start_timed(clock, 2, [] { EXPECT_EQ(wait_for_signal_for({SIGUSR1, SIGUSR2}, 1h), SIGUSR2); });
  AnyThread other =
      start_timed(clock, 3, [] { EXPECT_FALSE(wait_for_signal_until({SIGUSR1}, now() + 1h).has_value()); });
  send(SIGUSR2);
  one.join();
  both.join();
  clock.advance(1h);
  other.join();
}

TEST_P(WaitForSignalTest, KeepsEverySignalThatComesBetweenCalls) {
  run([] {
    for (const int signal : {SIGUSR1, SIGUSR2, SIGUSR1}) ASSERT_EQ(std::raise(signal), 0);
    for (const int signal : {SIGUSR2, SIGUSR1, SIGUSR1}) EXPECT_EQ(wait_for_signal({signal}), signal);
    EXPECT_FALSE(wait_for_signal_for({SIGUSR1, SIGUSR2}, 0s).has_value());
  });
}

TEST_P(WaitForSignalTest, WaiterThatGivesUpSwallowsNoSignal) {
  ManualClock clock;
  for (int round = 0; round < kRaces; ++round) {
    bool received = false;
    AnyThread waiter = start_timed(clock, 1, [&] { received = wait_for_signal_for({SIGUSR1}, 1s).has_value(); });
    race(round, clock, waiter, [] { ASSERT_EQ(std::raise(SIGUSR1), 0); });
    ASSERT_NE(wait_for_signal_for({SIGUSR1}, 0s).has_value(), received);
  }
}

TEST_P(WaitForSignalTest, StoppedTaskThrowsOnlyIfItHasToWait) {
  ASSERT_EQ(std::raise(SIGUSR1), 0);
  AnyThread waiter = start([] {
    while_stopped([] { EXPECT_EQ(wait_for_signal({SIGUSR1}), SIGUSR1); });
    EXPECT_THROW(wait_for_signal({SIGUSR1}), Cancelled);
  });
  waiter.request_stop();
}

[[noreturn]] void wait_with_everything_blocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  kill(getpid(), SIGHUP);  // before any handler is installed
  const int first = wait_for_signal({SIGHUP, SIGTERM});

  ManualClock clock;
  int second = 0;
  VirtualThread waiter = start_virtual_thread([&] { second = wait_for_signal_for({SIGHUP, SIGTERM}, 1h).value(); });
  clock.wait_for_timers(1);
  kill(getpid(), SIGTERM);
  waiter.join();
  _exit(first == SIGHUP && second == SIGTERM ? 0 : 1);
}

TEST(WaitForSignalDeathTest, WorksWhereEveryThreadBlocksTheSignal) {
  EXPECT_EXIT(wait_with_everything_blocked(), testing::ExitedWithCode(0), "");
}

TEST(WaitForSignalListTest, SignalsThatCannotBeWaitedForAreRefused) {
  EXPECT_THROW(wait_for_signal({}), std::invalid_argument);
  for (const int signal : {-1, 0, SIGKILL, SIGSTOP, SIGSEGV, SIGRTMIN - 1, SIGRTMAX + 1}) {
    EXPECT_THROW(wait_for_signal({SIGUSR1, signal}), std::invalid_argument) << signal;
  }
}

}  // namespace
}  // namespace bobbin::test
