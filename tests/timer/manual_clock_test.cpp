#include <atomic>
#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/park/sleep.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "callback_timer.hpp"
#include "support/gate.hpp"
#include "support/thread_kinds.hpp"

namespace bobbin {
namespace {

using namespace std::chrono_literals;

TEST(ManualClockTest, TimeMovesOnlyWhenTold) {
  {
    ManualClock clock;
    const Deadline start = now();
    std::this_thread::sleep_for(1ms);
    clock.advance(-1s);
    EXPECT_EQ(now(), start);
    clock.advance(24h);
    EXPECT_EQ(now(), start + 24h);
    clock.advance(Duration::forever());
    EXPECT_EQ(now(), kNever - 1ns);
  }
  const Deadline time = now();
  EXPECT_LE(time, std::chrono::steady_clock::now());
}

TEST(ManualClockTest, ASecondOneIsRefusedAndHarmsNothing) {
  ManualClock clock;
  clock.advance(1h);
  const Deadline before = now();
  EXPECT_THROW(ManualClock(), Error);
  EXPECT_EQ(now(), before);
}

TEST(ManualClockTest, FiresByDeadlineThenByArmingEachAtItsOwnTime) {
  ManualClock clock;
  const Deadline start = now();
  std::string order;
  std::deque<test::CallbackTimer> timers;
  for (const auto& timer : {std::pair{'d', 3s}, {'b', 2s}, {'a', 1s}, {'c', 2s}}) {
    timers
        .emplace_back([&, timer] {
          order += timer.first;
          EXPECT_EQ(now(), start + timer.second);
        })
        .arm(start + timer.second);
  }
  clock.advance(3s - 1ns);
  EXPECT_EQ(order, "abc");
  EXPECT_EQ(clock.armed_timers(), 1);
  clock.advance(1ns);
  EXPECT_EQ(order, "abcd");
}

TEST(ManualClockTest, ATimerThatAFollowUpArmsFiresInTheSameAdvance) {
  ManualClock clock;
  bool fired = false;
  test::CallbackTimer second([&] { fired = true; });
  test::CallbackTimer first([] {}, [&] { second.arm(now() + 1s); });
  first.arm(now() + 1s);
  clock.advance(2s);
  EXPECT_TRUE(fired);
}

TEST(ManualClockTest, ATimerThatIsAlreadyDueNeedsNoAdvance) {
  const ManualClock clock;
  test::Gate fired;
  test::CallbackTimer timer([&] { fired.open(); });
  timer.arm(now());
  EXPECT_EQ(clock.armed_timers(), 0);
  fired.wait();
}

TEST(ManualClockTest, AdvancesThatOverlapAddUp) {
  ManualClock clock;
  const Deadline start = now();
  test::CallbackTimer timer([] {}, [&] { std::jthread([&] { clock.advance(10s); }).join(); });
  timer.arm(start + 1s);
  clock.advance(5s);
  EXPECT_EQ(now(), start + 15s);
}

TEST(ManualClockTest, ATimerMayBeDisarmedWhileTheClockEnds) {
  for (int round = 0; round < 100; ++round) {
    std::optional<ManualClock> clock(std::in_place);
    std::deque<test::CallbackTimer> timers;
    for (int i = 0; i < 50; ++i) timers.emplace_back([] { FAIL(); }).arm(now() + 1h);
    const std::jthread ender([&] { clock.reset(); });
    for (; !timers.empty(); timers.pop_back()) std::this_thread::yield();
  }
}

class ManualClockWaitTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(ManualClockWaitTest);

TEST_P(ManualClockWaitTest, StepsAThreadThroughItsSleeps) {
  ManualClock clock;
  std::atomic<int> hours{0};
  auto sleeper = start([&] {
    for (; hours < 24; ++hours) this_thread::sleep_for(1h);
  });
  run([&] {
    for (int hour = 0; hour < 24; ++hour) {
      clock.wait_for_timers(1);
      EXPECT_EQ(hours, hour);
      clock.advance(1h);
    }
  });
  sleeper.join();
  EXPECT_EQ(hours, 24);
}

TEST_P(ManualClockWaitTest, WaitingForTimersEndsOnAStop) {
  ManualClock clock;
  const auto thread = start([&] { EXPECT_THROW(clock.wait_for_timers(1), Cancelled); });
}

TEST_P(ManualClockWaitTest, ASleepThatOutlivesTheClockGetsTheRestInRealTime) {
  std::optional<ManualClock> clock(std::in_place);
  auto sleeper = start([] { this_thread::sleep_for(1h + 5ms); });
  clock->wait_for_timers(1);
  clock->advance(1h);
  const Deadline ended = std::chrono::steady_clock::now();
  clock.reset();
  sleeper.join();
  EXPECT_GE(now(), ended + 5ms);
}

}  // namespace
}  // namespace bobbin
