#include <memory>
#include <stdexcept>

#include <bobbin/sync/barrier.hpp>

#include "sync/fixture.hpp"

namespace bobbin::test {
namespace {

class BarrierActionTest : public SyncTest {};
BOBBIN_ON_EVERY_THREAD_KIND(BarrierActionTest);

TEST_P(BarrierActionTest, RunsOnceARoundAfterAllHaveArrivedAndBeforeAnyLeaves) {
  std::vector<int> steps(4);
  int rounds = 0;
  Barrier barrier(4, [&] {
    this_thread::yield();
    EXPECT_THAT(steps, testing::Each(++rounds));
  });
  stress(4, [&](int index, Random&) {
    while (++steps[index] <= 100) {
      barrier.arrive_and_wait();
      EXPECT_EQ(rounds, steps[index]);
    }
  });
  EXPECT_EQ(rounds, 100);
}

TEST_P(BarrierActionTest, ActionsDoNotOverlapWhenThereAreMoreThreadsThanParties) {
  int rounds = 0;
  Barrier barrier(1, [&] {
    const int before = rounds;
    this_thread::yield();
    rounds = before + 1;
  });
  stress(4, [&](int, Random&) {
    for (int step = 0; step < 100; ++step) barrier.arrive_and_wait();
  });
  EXPECT_EQ(rounds, 400);
}

TEST_P(BarrierActionTest, AFailureReachesEveryPartyAndNotTheNextRound) {
  int rounds = 0;
  Barrier barrier(2, [&] {
    if (++rounds == 1) throw std::logic_error("no merge");
  });
  AnyThread first = start_queued(&barrier, 1, [&] {
    EXPECT_THAT([&] { barrier.arrive_and_wait(); }, testing::ThrowsMessage<Error>(testing::HasSubstr("no merge")));
    barrier.arrive_and_wait();
  });
  run([&] {
    EXPECT_THROW(barrier.arrive_and_wait(), std::logic_error);
    barrier.arrive_and_wait();
  });
  first.join();
  EXPECT_EQ(rounds, 2);
}

TEST_P(BarrierActionTest, APartyCannotWithdrawOnceTheActionRuns) {
  ManualClock clock;
  Latch may_end(1);
  bool has_ended = false;
  Barrier barrier(2, [&] {
    may_end.wait();
    has_ended = true;
  });
  AnyThread first = start_timed(clock, 1, [&] {
    EXPECT_TRUE(barrier.arrive_and_wait_for(1s));
    EXPECT_TRUE(has_ended);
  });
  AnyThread last = start_queued(&may_end, 1, [&] { barrier.arrive_and_drop(); });
  clock.advance(1s);
  first.request_stop();
  clock.settle();
  may_end.count_down();
  last.join();
}

TEST_P(BarrierActionTest, WokenThreadMayDestroyIt) {
  for (int round = 0; round < kRaces; ++round) {
    auto barrier = std::make_unique<Barrier>(2, [] {});
    Barrier& shared = *barrier;
    AnyThread first = start_queued(&shared, 1, [&] {
      shared.arrive_and_wait();
      barrier.reset();
    });
    shared.arrive_and_wait();
    first.join();
    EXPECT_EQ(barrier, nullptr);
  }
}

}  // namespace
}  // namespace bobbin::test
