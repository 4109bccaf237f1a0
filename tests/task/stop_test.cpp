#include <chrono>
#include <memory>
#include <stop_token>

#include <gtest/gtest.h>

#include <bobbin/park/sleep.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>

#include "support/gate.hpp"
#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin {
namespace {

using test::sleep_until_stopped;

std::stop_token fired_token() {
  std::stop_source source;
  source.request_stop();
  return source.get_token();
}

class StopTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(StopTest);

TEST(PlainThreadTest, NothingCanStopIt) {
  EXPECT_FALSE(this_thread::stop_requested());
  EXPECT_FALSE(this_thread::stop_token().stop_possible());
}

TEST_P(StopTest, ARequestEndsAWaitAndSticks) {
  test::Gate running;
  auto thread = start([&] {
    EXPECT_NO_THROW(this_thread::throw_if_stop_requested());
    running.open();
    EXPECT_THROW(sleep_until_stopped(), Cancelled);
    EXPECT_THROW(sleep_until_stopped(), Cancelled);
    EXPECT_THROW(this_thread::throw_if_stop_requested(), Cancelled);
    EXPECT_TRUE(this_thread::stop_token().stop_requested());
  });
  running.wait();
}

TEST_P(StopTest, CallbacksRunOnTheRequesterBeforeTheWaitEnds) {
  test::Gate registered;
  const std::uint64_t requester = this_thread::id();
  auto thread = start([&] {
    std::uint64_t ran_on = 0;
    {
      const std::stop_callback callback(this_thread::stop_token(), [&] { ran_on = this_thread::id(); });
      registered.open();
      EXPECT_THROW(sleep_until_stopped(), Cancelled);
    }
    EXPECT_EQ(ran_on, requester);
  });
  registered.wait();
}

TEST_P(StopTest, AShieldHidesARequestUntilItEnds) {
  test::Gate shielded;
  test::Gate requested;
  auto thread = start([&] {
    this_thread::sleep_for(std::chrono::microseconds(100));  // the parker now listens to the task
    {
      const StopShield shield;
      shielded.open();
      requested.wait();
      {
        const StopShield inner;
      }
      EXPECT_FALSE(this_thread::stop_requested());
      EXPECT_FALSE(this_thread::stop_token().stop_possible());
      EXPECT_NO_THROW(this_thread::sleep_for(std::chrono::milliseconds(1)));
    }
    EXPECT_THROW(sleep_until_stopped(), Cancelled);
  });
  shielded.wait();
  thread.request_stop();
  requested.open();
}

TEST_P(StopTest, ATokenStopsItsBodyAndNothingAfterIt) {
  std::stop_source source;
  test::Gate inside;
  auto thread = start([&] {
    const auto body = [&] {
      inside.open();
      sleep_until_stopped();
    };
    EXPECT_THROW(with_stop_token(source.get_token(), body), Cancelled);
    EXPECT_FALSE(this_thread::stop_requested());
  });
  inside.wait();
  run([&] { source.request_stop(); });
  thread.join();
}

TEST_P(StopTest, AnOuterStopReachesInnerScopesButNotThroughAShield) {
  run([] {
    std::stop_source outer;
    with_stop_token(outer.get_token(), [&] {
      EXPECT_TRUE(with_stop_token(fired_token(), this_thread::stop_requested));
      EXPECT_FALSE(this_thread::stop_requested());
      with_stop_token({}, [&] {
        outer.request_stop();
        EXPECT_TRUE(this_thread::stop_requested());
      });
      const StopShield shield;
      EXPECT_FALSE(with_stop_token({}, this_thread::stop_requested));
      EXPECT_THROW(with_stop_token(fired_token(), sleep_until_stopped), Cancelled);
    });
  });
}

TEST_P(StopTest, TheBodysResultComesBackAsItIs) {
  run([] {
    int number = 0;
    EXPECT_EQ(&with_stop_token({}, [&]() -> int& { return number; }), &number);
    EXPECT_EQ(*with_stop_token(fired_token(), [] { return std::make_unique<int>(7); }), 7);
  });
}

TEST_P(StopTest, ATokenMayFireJustAsItsScopeEnds) {
  run([this] {
    for (int round = 0; round < 200; ++round) {
      std::stop_source source;
      const auto requester = start([&] { source.request_stop(); });
      while (!source.stop_requested()) {
        with_stop_token(source.get_token(), this_thread::stop_token);
        this_thread::yield();
      }
      ASSERT_FALSE(this_thread::stop_requested());
    }
  });
}

}  // namespace
}  // namespace bobbin
