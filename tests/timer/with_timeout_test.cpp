#include <chrono>
#include <memory>
#include <stdexcept>
#include <stop_token>

#include <gtest/gtest.h>

#include <bobbin/park/sleep.hpp>
#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "support/gate.hpp"
#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin {
namespace {

using namespace std::chrono_literals;
using test::sleep_until_stopped;

class WithTimeoutTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(WithTimeoutTest);

TEST_P(WithTimeoutTest, ABodyInTimeReturnsOrThrowsAsItWouldAndLeavesNoTimer) {
  const ManualClock clock;
  run([] {
    EXPECT_EQ(*with_timeout(1s, [] { return std::make_unique<int>(7); }), 7);
    EXPECT_FALSE(with_timeout(Duration::forever(), this_thread::stop_requested));
    EXPECT_THROW(with_timeout(1s, [] { throw std::logic_error("own"); }), std::logic_error);
    EXPECT_THROW(with_timeout(1s, [] { throw Cancelled(); }), Cancelled);
  });
  EXPECT_EQ(clock.armed_timers(), 0);
}

TEST_P(WithTimeoutTest, EndsAWaitAtTheDeadlineAndTheStopEndsWithIt) {
  run([] {
    const Deadline deadline = now() + 2ms;
    EXPECT_THROW(with_deadline(deadline, sleep_until_stopped), Timeout);
    EXPECT_GE(now(), deadline);
    EXPECT_NO_THROW(this_thread::sleep_for(100us));
  });
}

TEST_P(WithTimeoutTest, ABodyWithNoTimeRunsStoppedAndMayStillFinish) {
  run([] {
    EXPECT_TRUE(with_timeout(0s, this_thread::stop_requested));
    EXPECT_THROW(with_timeout(-1s, this_thread::throw_if_stop_requested), Timeout);
  });
}

TEST_P(WithTimeoutTest, ReachesABodyThatComputesOrIsPinned) {
  run([] {
    const auto compute = [] {
      for (;;) this_thread::throw_if_stop_requested();
    };
    EXPECT_THROW(with_timeout(1ms, compute), Timeout);
    const PinGuard pin;
    EXPECT_THROW(with_timeout(1ms, sleep_until_stopped), Timeout);
  });
}

TEST_P(WithTimeoutTest, NestedCallsThrowEachForItsOwnDeadline) {
  ManualClock clock;
  auto thread = start([] {
    const auto body = [] {
      EXPECT_THROW(with_timeout(1s, sleep_until_stopped), Timeout);
      EXPECT_FALSE(this_thread::stop_requested());
      EXPECT_THROW(with_timeout(1h, sleep_until_stopped), Cancelled);
      sleep_until_stopped();
    };
    EXPECT_THROW(with_timeout(2s, body), Timeout);
  });
  for (int step = 0; step < 2; ++step) {
    clock.wait_for_timers(2);
    clock.advance(1s);
  }
  thread.join();
}

TEST_P(WithTimeoutTest, AStopOfTheTaskOutranksTheDeadline) {
  ManualClock clock;
  test::Gate both_happened;
  auto thread = start([&] {
    const auto body = [&] {
      both_happened.wait();
      sleep_until_stopped();
    };
    EXPECT_THROW(with_timeout(1s, body), Cancelled);
  });
  clock.wait_for_timers(1);
  clock.advance(1s);
  thread.request_stop();
  both_happened.open();
  thread.join();
}

TEST_P(WithTimeoutTest, AShieldHidesOnlyTheDeadlinesOutsideIt) {
  run([] {
    const auto clean_up = [] {
      {
        const StopShield shield;
        EXPECT_NO_THROW(this_thread::sleep_for(1ms));
        EXPECT_THROW(with_timeout(1ms, sleep_until_stopped), Timeout);
      }
      sleep_until_stopped();
    };
    EXPECT_THROW(with_timeout(0s, clean_up), Timeout);
  });
}

TEST_P(WithTimeoutTest, ASlowStopCallbackDelaysNoOtherTimeout) {
  test::Gate in_callback;
  test::Gate other_timed_out;
  auto slow = start([&] {
    // Outside the body, so that its destructor does not block the carrier that the other thread needs.
    std::unique_ptr<std::stop_callback<std::function<void()>>> callback;
    const auto body = [&] {
      callback = std::make_unique<std::stop_callback<std::function<void()>>>(this_thread::stop_token(), [&] {
        in_callback.open();
        other_timed_out.wait();
      });
      sleep_until_stopped();
    };
    EXPECT_THROW(with_timeout(5ms, body), Timeout);
    other_timed_out.wait();
  });
  in_callback.wait();
  run([] { EXPECT_THROW(with_timeout(1ms, sleep_until_stopped), Timeout); });
  other_timed_out.open();
  slow.join();
}

TEST_P(WithTimeoutTest, ADeadlineThatRacesWithTheBodysEndNeverLeaks) {
  const auto race = [] {
    for (int round = 0; round < 300; ++round) {
      const Deadline deadline = now() + (round * 1us);
      try {
        with_deadline(deadline, [&] {
          const std::stop_token token = round % 2 == 0 ? this_thread::stop_token() : std::stop_token();
          this_thread::sleep_for(100us);
        });
      } catch (const Timeout&) {
        EXPECT_GE(now(), deadline);
      }
      ASSERT_FALSE(this_thread::stop_requested());
    }
  };
  auto other = start([&] { EXPECT_NO_THROW(race()); });
  run([&] { EXPECT_NO_THROW(race()); });
  other.join();
}

}  // namespace
}  // namespace bobbin
