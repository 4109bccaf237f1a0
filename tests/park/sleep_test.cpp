#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/park/sleep.hpp>
#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "support/thread_kinds.hpp"

namespace bobbin {
namespace {

using namespace std::chrono_literals;

class SleepTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(SleepTest);

TEST_P(SleepTest, NeverEndsEarly) {
  run([] {
    for (const auto length : {-1'000us, 0us, 1us, 70us, 5'000us}) {
      const Deadline before = now();
      this_thread::sleep_for(length);
      EXPECT_GE(now() - before, length);
    }
  });
}

TEST_P(SleepTest, AStoppedTaskThrowsOnEntryEvenForNoTime) {
  run([] {
    with_timeout(0s, [] {
      EXPECT_THROW(this_thread::sleep_for(0s), Cancelled);
      EXPECT_THROW(this_thread::sleep_until(Deadline::min()), Cancelled);
      this_thread::yield();
    });
  });
}

TEST_P(SleepTest, OneTooLongToCountEndsOnlyOnAStop) {
  run([] { EXPECT_THROW(with_timeout(2ms, [] { this_thread::sleep_for(std::chrono::hours::max()); }), Timeout); });
}

TEST_P(SleepTest, AStopFreesItsTimer) {
  ManualClock clock;
  auto sleeper = start([] { EXPECT_THROW(this_thread::sleep_for(1h), Cancelled); });
  clock.wait_for_timers(1);
  sleeper.request_stop();
  sleeper.join();
  EXPECT_EQ(clock.armed_timers(), 0);
}

TEST_P(SleepTest, YieldLetsAnotherThreadRun) {
  std::atomic<int> turn{0};
  const auto alternate = [&](int first) {
    for (int mine = first; mine < 100; mine += 2) {
      while (turn != mine) this_thread::yield();
      ++turn;
    }
  };
  auto even = start([&] { alternate(0); });
  run([&] { alternate(1); });
  EXPECT_EQ(turn, 100);
}

TEST(PlatformSleepTest, ASignalHandlerDoesNotShortenIt) {
  const auto previous = std::signal(SIGUSR1, [](int) {});
  const pthread_t sleeper = pthread_self();
  std::jthread interrupter([&](const std::stop_token& token) {
    for (; !token.stop_requested(); std::this_thread::sleep_for(500us)) pthread_kill(sleeper, SIGUSR1);
  });
  const Deadline deadline = now() + 20ms;
  this_thread::sleep_until(deadline);
  EXPECT_GE(now(), deadline);
  interrupter = {};
  std::signal(SIGUSR1, SIG_IGN);  // discards one that is still pending
  std::signal(SIGUSR1, previous);
}

}  // namespace
}  // namespace bobbin
