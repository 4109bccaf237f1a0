#include <array>
#include <stdexcept>

#include <bobbin/sync/barrier.hpp>
#include <bobbin/sync/latch.hpp>

#include "park/wait_queue.hpp"
#include "sync/fixture.hpp"

namespace bobbin::test {
namespace {

class LatchTest : public SyncTest {};
BOBBIN_ON_EVERY_THREAD_KIND(LatchTest);

TEST_P(LatchTest, OpensForAllAtZeroAndStaysOpen) {
  Latch latch(3);
  int written = 0;
  const auto wait = [&] {
    latch.wait();
    EXPECT_EQ(written, 1);
  };
  AnyThread first = start_queued(&latch, 1, wait);
  AnyThread second = start_queued(&latch, 2, wait);
  latch.count_down(2);
  detail::wake_all(&latch);  // as the waker of an earlier object at this address may
  EXPECT_TRUE(eventually_queued(&latch, 2));
  EXPECT_FALSE(latch.try_wait());
  written = 1;
  latch.count_down(5);
  first.join();
  second.join();
  latch.count_down();
  EXPECT_EQ(latch.count(), 0);
}

TEST_P(LatchTest, WaitTimesOutAndStops) {
  ManualClock clock;
  Latch latch(1);
  AnyThread timed = start_timed(clock, 1, [&] { EXPECT_FALSE(latch.wait_for(1h)); });
  AnyThread stopped = start_queued(&latch, 2, [&] {
    EXPECT_THROW(latch.wait(), Cancelled);
    EXPECT_NO_THROW(Latch(0).wait());
  });
  clock.advance(1h);
  timed.join();
}

// The test holds the queue's lock, so that the count is zero and the wake-up has yet to come when the stop arrives.
TEST_P(LatchTest, StopThatComesAfterZeroIsTooLate) {
  for (int round = 0; round < kRaces / 4; ++round) {
    Latch latch(1);
    AnyThread waiter = start_queued(&latch, 1, [&] { EXPECT_NO_THROW(latch.wait()); });
    std::jthread opener;
    const detail::WaitQueue queue(&latch);
    opener = std::jthread([&] { latch.count_down(); });
    while (!latch.try_wait()) std::this_thread::yield();
    waiter.request_stop();
  }
}

TEST_P(LatchTest, WokenThreadMayDestroyIt) {
  for (int round = 0; round < kRaces; ++round) {
    auto* latch = new Latch(1);
    AnyThread waiter = start([latch] {
      EXPECT_TRUE(latch->wait_for(1h));
      delete latch;
    });
    EXPECT_TRUE(round % 2 == 0 || eventually_queued(latch, 1));
    latch->count_down();
    waiter.join();
  }
}

TEST_P(LatchTest, Stress) {
  struct Round {
    Latch latch{4};
    std::array<int, 4> marks{};
  };
  std::array<Round, 200> rounds;
  stress(4, [&](int index, Random& random) {
    for (Round& round : rounds) {
      round.marks.at(index) = 1;
      round.latch.count_down();
      if (!round.latch.wait_for(short_limit(random))) round.latch.wait();
      EXPECT_EQ(round.marks.at(random() % 4), 1);
    }
  });
}

TEST(LatchCountTest, BadCountsAreRefused) {
  EXPECT_THROW(Latch(-1), std::invalid_argument);
  Latch latch(Latch::max());
  EXPECT_THROW(latch.count_down(-1), std::invalid_argument);
  EXPECT_EQ(latch.count(), Latch::max());
}

class BarrierTest : public SyncTest {};
BOBBIN_ON_EVERY_THREAD_KIND(BarrierTest);

TEST_P(BarrierTest, PartyThatGivesUpNoLongerCounts) {
  ManualClock clock;
  Barrier barrier(3);
  AnyThread timed = start_timed(clock, 1, [&] { EXPECT_FALSE(barrier.arrive_and_wait_for(1h)); });
  AnyThread stopped = start_queued(&barrier, 2, [&] { EXPECT_THROW(barrier.arrive_and_wait(), Cancelled); });
  clock.advance(1h);
  timed.join();
  AnyThread first = start_queued(&barrier, 2, [&] { EXPECT_NO_THROW(barrier.arrive_and_wait()); });
  stopped.request_stop();
  stopped.join();
  AnyThread second = start_queued(&barrier, 2, [&] { EXPECT_NO_THROW(barrier.arrive_and_wait()); });
  while_stopped([&] { EXPECT_NO_THROW(barrier.arrive_and_wait()); });  // the last does not have to wait
}

TEST_P(BarrierTest, DroppingOutEndsTheRoundAndShrinksTheNext) {
  Barrier barrier(2);
  AnyThread waiter = start_queued(&barrier, 1, [&] { EXPECT_NO_THROW(barrier.arrive_and_wait()); });
  detail::wake_all(&barrier);  // as the waker of an earlier object at this address may
  EXPECT_TRUE(eventually_queued(&barrier, 1));
  barrier.arrive_and_drop();
  waiter.join();
  EXPECT_TRUE(barrier.arrive_and_wait_for(0s));
}

TEST_P(BarrierTest, RoundEndsForBothOrForNeither) {
  ManualClock clock;
  Barrier barrier(2);
  for (int round = 0; round < kRaces; ++round) {
    bool first_passed = false;
    bool second_passed = false;
    AnyThread first = start_timed(clock, 1, [&] { first_passed = barrier.arrive_and_wait_for(1s); });
    race(round, clock, first, [&] { second_passed = barrier.arrive_and_wait_for(0s); });
    ASSERT_EQ(first_passed, second_passed);
  }
}

TEST_P(BarrierTest, AnyPartyMayDestroyIt) {
  for (int round = 0; round < kRaces / 4; ++round) {
    auto* barrier = new Barrier(3);
    std::vector<AnyThread> parties(3);
    for (int index = 0; index < 3; ++index) {
      parties[index] = start([barrier, destroys = index == round % 3] {
        EXPECT_TRUE(barrier->arrive_and_wait_for(1h));
        if (destroys) delete barrier;
      });
    }
    for (AnyThread& party : parties) party.join();
  }
}

TEST_P(BarrierTest, Stress) {
  Barrier barrier(4);
  std::array<int, 4> rounds{};
  stress(4, [&](int index, Random& random) {
    for (int round = 1; round <= 100; ++round) {
      rounds.at(index) = round;
      if (!barrier.arrive_and_wait_for(short_limit(random))) barrier.arrive_and_wait();
      EXPECT_EQ(rounds.at(random() % 4), round);
      if (!unless_stopped_soon(random, [&] { barrier.arrive_and_wait(); })) barrier.arrive_and_wait();
    }
  });
}

TEST(BarrierCountTest, BadCountsAreRefused) {
  EXPECT_THROW(Barrier(0), std::invalid_argument);
  Barrier barrier(1);
  barrier.arrive_and_drop();
  EXPECT_THROW(barrier.arrive_and_drop(), Error);
  EXPECT_THROW(barrier.arrive_and_wait(), Error);
}

}  // namespace
}  // namespace bobbin::test
