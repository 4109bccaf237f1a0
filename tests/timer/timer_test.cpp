#include <atomic>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include <bobbin/task/this_thread.hpp>

#include "callback_timer.hpp"
#include "support/gate.hpp"
#include "support/no_room_for_threads.hpp"

namespace bobbin {
namespace {

using namespace std::chrono_literals;
using test::CallbackTimer;

// Returns once the helper thread has dealt with what this thread armed for `deadline` or earlier.
void let_timers_pass(Deadline deadline) {
  test::Gate passed;
  CallbackTimer marker([&] { passed.open(); });
  marker.arm(deadline);
  passed.wait();
}

TEST(TimerTest, FiresOncePerArmingAndNeverEarly) {
  int expiries = 0;
  Deadline deadline;
  CallbackTimer timer([&] {
    EXPECT_GE(now(), deadline);
    ++expiries;
  });
  for (const auto delay : {-1'000'000us, 0us, 30us, 5'000us}) {
    deadline = now() + delay;
    timer.arm(deadline);
    let_timers_pass(deadline);
    timer.disarm();
  }
  EXPECT_EQ(expiries, 4);
}

TEST(TimerTest, AnEarlierTimerWakesTheThreadFromALongSleep) {
  CallbackTimer distant([] { FAIL(); });
  CallbackTimer never([] { FAIL(); });
  distant.arm(now() + 24h);
  never.arm(kNever);
  for (int round = 0; round < 300; ++round) let_timers_pass(now());
}

TEST(TimerTest, NothingRunsOnceDisarmHasReturned) {
  const auto race = [] {
    for (int round = 0; round < 300; ++round) {
      const auto disarmed = std::make_unique<bool>(false);  // plain and on the heap, for the sanitizers to watch
      CallbackTimer timer([&] {
        std::this_thread::yield();
        EXPECT_FALSE(*disarmed);
      });
      timer.arm(now());
      for (const Deadline end = now() + (round * 1us); now() < end;) std::this_thread::yield();
      timer.disarm();
      *disarmed = true;
    }
  };
  const std::jthread other(race);
  race();
}

TEST(TimerTest, NoTimerOfManyThreadsIsLost) {
  std::atomic<int> fired{0};
  std::vector<std::jthread> threads(20);  // more than there are queues
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 20; ++round) {
        CallbackTimer timer([&] { ++fired; });
        const Deadline deadline = now() + (round * 20us);
        timer.arm(deadline);
        let_timers_pass(deadline);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(fired, 400);
}

TEST(TimerTest, ASlowFollowUpDelaysNoOther) {
  test::Gate second_ran;
  test::Gate first_done;
  CallbackTimer first([] {},
                      [&] {
                        EXPECT_EQ(this_thread::name(), "bobbin-timeout");
                        second_ran.wait();
                        first_done.open();
                      });
  CallbackTimer second([] {}, [&] { second_ran.open(); });
  first.arm(now());
  second.arm(now() + 1ms);
  first_done.wait();
}

// In a new process, where neither the helper thread nor the timeout pool has started.
[[noreturn]] void time_out_without_room_for_threads() {
  test::Gate ran;
  CallbackTimer timer([] {}, [&] { ran.open(); });
  {
    const test::NoRoomForThreads no_room;
    EXPECT_THROW(timer.arm(now()), std::system_error);
  }
  let_timers_pass(now());
  {
    const test::NoRoomForThreads no_room;
    timer.arm(now());
    let_timers_pass(now());  // the follow-up has no thread, and must not run on the helper
    EXPECT_FALSE(ran.is_open());
  }
  ran.wait();
  std::_Exit(testing::Test::HasFailure() ? 1 : 0);
}

TEST(TimerDeathTest, RunningOutOfThreadsThrowsAtFirstAndLaterLosesNoFollowUp) {
  EXPECT_EXIT(time_out_without_room_for_threads(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace bobbin
