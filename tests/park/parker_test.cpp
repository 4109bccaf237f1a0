#include "park/parker.hpp"

#include <atomic>
#include <chrono>

#include <gtest/gtest.h>

#include <bobbin/task/pin_guard.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "support/gate.hpp"
#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

class ParkerTest : public test::OnEveryThreadKind {
 protected:
  /// Starts a thread that parks once, and returns when it says that it waits.
  test::AnyThread start_parked(Wait wait, WaitResult expected) {
    wait.reason = WaitReason::kQueue;
    auto thread = start([this, wait, expected] {
      parker_ = &current_parker();
      EXPECT_EQ(current_parker().park(wait), expected);
      EXPECT_EQ(current_parker().wait_reason(), WaitReason::kNone);
    });
    EXPECT_TRUE(test::eventually([&] { return parker_ != nullptr && parker().wait_reason() == wait.reason; }));
    return thread;
  }

  Parker& parker() { return *parker_; }

 private:
  std::atomic<Parker*> parker_{nullptr};
};
BOBBIN_ON_EVERY_THREAD_KIND(ParkerTest);

TEST_P(ParkerTest, ASignalThatComesFirstEndsOneWait) {
  run([] {
    Parker& self = current_parker();
    self.signal();
    EXPECT_EQ(self.park({}), WaitResult::kSignalled);
    EXPECT_EQ(self.park({.deadline = now() + 1ms}), WaitResult::kTimedOut);
  });
}

TEST_P(ParkerTest, ASignalIsKeptThroughAWaitThatEndsOnEntry) {
  run([] {
    Parker& self = current_parker();
    self.signal();
    EXPECT_EQ(self.park({.deadline = Deadline::min()}), WaitResult::kTimedOut);
    EXPECT_EQ(self.park({.on_stop = OnStop::kKeepWaiting}), WaitResult::kSignalled);
  });
}

TEST_P(ParkerTest, ASignalEndsATimedWaitAndFreesItsTimer) {
  const ManualClock clock;
  auto thread = start_parked({.deadline = now() + 1h}, WaitResult::kSignalled);
  EXPECT_EQ(clock.armed_timers(), 1);
  parker().signal();
  thread.join();
  EXPECT_EQ(clock.armed_timers(), 0);
}

TEST_P(ParkerTest, AStopEndsAWait) { start_parked({}, WaitResult::kStopped).request_stop(); }

TEST_P(ParkerTest, AWaitThatIgnoresStopsRunsToItsDeadline) {
  ManualClock clock;
  auto thread = start_parked({.deadline = now() + 1h, .on_stop = OnStop::kKeepWaiting}, WaitResult::kTimedOut);
  thread.request_stop();
  clock.advance(1h);
}

TEST_P(ParkerTest, AnInterruptLeftByAnEndedScopeShortensNoWait) {
  run([] {
    {
      StopState state;
      const StopBinding binding(&state);
      state.request_stop(StopCause::kRequested);
      EXPECT_EQ(current_parker().park({}), WaitResult::kStopped);
    }
    const Deadline deadline = now() + 2ms;
    EXPECT_EQ(current_parker().park({.deadline = deadline}), WaitResult::kTimedOut);
    EXPECT_GE(now(), deadline);
  });
}

TEST_P(ParkerTest, APinnedThreadIsWokenByASignalOrItsDeadline) {
  std::atomic<Parker*> pinned{nullptr};
  auto thread = start([&] {
    const PinGuard pin;
    EXPECT_EQ(current_parker().park({.deadline = now() + 1ms}), WaitResult::kTimedOut);
    pinned = &current_parker();
    EXPECT_EQ(current_parker().park({}), WaitResult::kSignalled);
  });
  ASSERT_TRUE(test::eventually([&] { return pinned != nullptr; }));
  pinned.load()->signal();
  thread.join();
}

TEST_P(ParkerTest, ASignalCarriesTheSignallersWrites) {
  constexpr int kRounds = 2000;
  int turns = 0;
  Parker* first = nullptr;
  Parker* second = nullptr;
  run([&] {
    first = &current_parker();
    auto partner = start([&] {
      second = &current_parker();
      for (int round = 0; round < kRounds; ++round) {
        first->signal();
        EXPECT_EQ(second->park({.on_stop = OnStop::kKeepWaiting}), WaitResult::kSignalled);
        EXPECT_EQ(turns++, (2 * round) + 1);
      }
    });
    for (int round = 0; round < kRounds; ++round) {
      EXPECT_EQ(first->park({.on_stop = OnStop::kKeepWaiting}), WaitResult::kSignalled);
      EXPECT_EQ(turns++, 2 * round);
      second->signal();
    }
  });
}

}  // namespace
}  // namespace bobbin::detail
