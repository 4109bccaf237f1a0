#include <array>
#include <chrono>
#include <memory>

#include <gtest/gtest.h>

#include <bobbin/park/detail/completion.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "park/parker.hpp"
#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

class CompletionTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(CompletionTest);

TEST_P(CompletionTest, OnceSetItOutranksStopAndDeadline) {
  run([] {
    Completion completion;
    EXPECT_EQ(completion.wait({.deadline = now()}), WaitResult::kTimedOut);
    StopState stopped;
    stopped.request_stop(StopCause::kRequested);
    const StopBinding binding(&stopped);
    EXPECT_EQ(completion.wait({}), WaitResult::kStopped);
    EXPECT_FALSE(completion.is_set());
    completion.set();
    completion.set();
    EXPECT_EQ(completion.wait({.deadline = now()}), WaitResult::kSignalled);
  });
}

TEST_P(CompletionTest, WakesManyWaitersWhichSeeWhatWasWritten) {
  Completion completion;
  int written = 0;
  std::array<test::AnyThread, 5> waiters;
  for (test::AnyThread& waiter : waiters) {
    waiter = start([&] {
      EXPECT_EQ(completion.wait({}), WaitResult::kSignalled);
      EXPECT_EQ(written, 7);
    });
  }
  ASSERT_TRUE(test::eventually_queued(&completion, 4));  // the first is not in the queue
  written = 7;
  completion.set();
}

TEST_P(CompletionTest, QueuedWaitersAreStillWokenAfterTheFirstGivesUp) {
  ManualClock clock;
  Completion completion;
  auto first = start([&] { EXPECT_EQ(completion.wait({.deadline = now() + 1s}), WaitResult::kTimedOut); });
  clock.wait_for_timers(1);
  auto second = start([&] { EXPECT_EQ(completion.wait({}), WaitResult::kSignalled); });
  ASSERT_TRUE(test::eventually_queued(&completion, 1));
  clock.advance(1s);
  first.join();
  completion.set();
  second.join();
}

TEST_P(CompletionTest, AWaiterMayDestroyItWhileSetRacesWithItsTimeouts) {
  run([this] {
    for (int round = 0; round < 300; ++round) {
      auto completion = std::make_unique<Completion>();
      auto setter = start([round, target = completion.get()] {
        this_thread::sleep_for(round * 300ns);
        target->set();
      });
      while (completion->wait({.deadline = now() + 20us}) != WaitResult::kSignalled) this_thread::yield();
      completion.reset();
      setter.join();
      ASSERT_EQ(current_parker().park({.deadline = now() + 20us}), WaitResult::kTimedOut) << "a signal was left over";
    }
  });
}

}  // namespace
}  // namespace bobbin::detail
