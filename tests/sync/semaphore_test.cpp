#include <stdexcept>

#include <bobbin/sync/semaphore.hpp>

#include "sync/fixture.hpp"

namespace bobbin::test {
namespace {

class SemaphoreTest : public SyncTest {
 protected:
  Semaphore semaphore_{0};
};
BOBBIN_ON_EVERY_THREAD_KIND(SemaphoreTest);

TEST_P(SemaphoreTest, ServesWaitersInOrderAndKeepsTheRest) {
  std::vector<AnyThread> waiters(3);
  for (std::size_t index = 0; index < 3; ++index) {
    waiters[index] = start_queued(&semaphore_, index + 1, [&] { EXPECT_NO_THROW(semaphore_.acquire()); });
  }
  semaphore_.release();
  EXPECT_FALSE(semaphore_.try_acquire());
  waiters[0].join();
  EXPECT_TRUE(eventually_queued(&semaphore_, 2));
  semaphore_.release(5);
  EXPECT_EQ(semaphore_.available(), 3);
}

TEST_P(SemaphoreTest, TimedWaitFollowsTheClock) {
  ManualClock clock;
  AnyThread short_wait = start_timed(clock, 1, [&] { EXPECT_FALSE(semaphore_.try_acquire_for(1h)); });
  AnyThread long_wait = start_timed(clock, 2, [&] { EXPECT_TRUE(semaphore_.try_acquire_until(now() + 2h)); });
  clock.advance(1h);
  short_wait.join();
  semaphore_.release();
}

TEST_P(SemaphoreTest, StoppedTaskThrowsOnlyIfItHasToWait) {
  semaphore_.release();
  AnyThread waiter = start_queued(&semaphore_, 1, [&] {
    while_stopped([&] { EXPECT_NO_THROW(semaphore_.acquire()); });
    EXPECT_THROW(semaphore_.acquire(), Cancelled);
  });
}

TEST_P(SemaphoreTest, WaiterThatGivesUpSwallowsNoPermit) {
  ManualClock clock;
  for (int round = 0; round < kRaces; ++round) {
    bool acquired = false;
    AnyThread waiter = start_timed(clock, 1, [&] { acquired = semaphore_.try_acquire_for(1s); });
    race(round, clock, waiter, [&] { semaphore_.release(); });
    ASSERT_NE(semaphore_.try_acquire(), acquired);
  }
}

TEST_P(SemaphoreTest, WokenThreadMayDestroyIt) {
  for (int round = 0; round < kRaces; ++round) {
    auto* semaphore = new Semaphore(0);
    AnyThread waiter = start([semaphore] {
      EXPECT_NO_THROW(semaphore->acquire());
      delete semaphore;
    });
    EXPECT_TRUE(round % 2 == 0 || eventually_queued(semaphore, 1));
    semaphore->release();
    waiter.join();
  }
}

TEST_P(SemaphoreTest, Stress) {
  semaphore_.release(2);
  std::atomic<int> inside = 0;
  stress(6, [&](int, Random& random) {
    for (int step = 0; step < 400; ++step) {
      const auto form = random() % 3;
      if (form == 0) semaphore_.acquire();
      if (form == 1 && !semaphore_.try_acquire_for(short_limit(random))) continue;
      if (form == 2 && !unless_stopped_soon(random, [&] { semaphore_.acquire(); })) continue;
      EXPECT_LE(++inside, 2);
      sometimes_yield(random);
      --inside;
      semaphore_.release();
    }
  });
  EXPECT_EQ(semaphore_.available(), 2);
}

TEST_P(SemaphoreTest, OneThatNeedsSeveralTakesThemAtOnceAndIsNotOvertaken) {
  semaphore_.release(2);
  AnyThread large = start_queued(&semaphore_, 1, [&] { semaphore_.acquire(3); });
  AnyThread small = start_queued(&semaphore_, 2, [&] { semaphore_.acquire(); });
  EXPECT_FALSE(semaphore_.try_acquire());
  EXPECT_TRUE(semaphore_.try_acquire(0));
  EXPECT_EQ(semaphore_.available(), 2);
  semaphore_.release();
  large.join();
  EXPECT_TRUE(eventually_queued(&semaphore_, 1));
  semaphore_.release(3);
  small.join();
  EXPECT_FALSE(semaphore_.try_acquire(3));
  EXPECT_TRUE(semaphore_.try_acquire(2));
}

TEST_P(SemaphoreTest, OneThatGivesUpLetsThoseBehindItThrough) {
  ManualClock clock;
  semaphore_.release(2);
  AnyThread timed = start_timed(clock, 1, [&] { EXPECT_FALSE(semaphore_.try_acquire_for(5, 1s)); });
  AnyThread stopped = start_queued(&semaphore_, 2, [&] { EXPECT_THROW(semaphore_.acquire(4), Cancelled); });
  AnyThread small = start_queued(&semaphore_, 3, [&] { EXPECT_NO_THROW(semaphore_.acquire(2)); });
  clock.advance(1s);
  stopped.request_stop();
  small.join();
  EXPECT_EQ(semaphore_.available(), 0);
}

TEST_P(SemaphoreTest, APermitIsReleasedOnceWhereverItEnds) {
  semaphore_.release(3);
  run([&] {
    Semaphore::Permit outer;
    EXPECT_THROW(
        {
          const auto one = semaphore_.permit();
          outer = semaphore_.permit(2);
          EXPECT_FALSE(semaphore_.try_permit());
          EXPECT_FALSE(semaphore_.try_permit_for(0s));
          throw Error("unwinds");
        },
        Error);
    EXPECT_EQ(semaphore_.available(), 1);
    outer = *semaphore_.try_permit();
    EXPECT_EQ(semaphore_.available(), 2);
    outer.release();
  });
  EXPECT_EQ(semaphore_.available(), 3);
}

TEST_P(SemaphoreTest, StressWithSeveralPermits) {
  semaphore_.release(5);
  std::atomic<int> held = 0;
  stress(6, [&](int, Random& random) {
    for (int step = 0; step < 400; ++step) {
      const int permits = 1 + static_cast<int>(random() % 5);
      if (random() % 2 == 0) {
        semaphore_.acquire(permits);
      } else if (!semaphore_.try_acquire_for(permits, short_limit(random))) {
        continue;
      }
      EXPECT_LE(held += permits, 5);
      sometimes_yield(random);
      held -= permits;
      semaphore_.release(permits);
    }
  });
  EXPECT_TRUE(semaphore_.try_acquire(5));
}

TEST(SemaphoreCountTest, BadCountsAreRefused) {
  EXPECT_THROW(Semaphore(1).acquire(-1), std::invalid_argument);
  EXPECT_THROW(Semaphore(-1), std::invalid_argument);
  Semaphore semaphore(Semaphore::max() - 1);
  EXPECT_THROW(semaphore.release(-1), std::invalid_argument);
  EXPECT_THROW(semaphore.release(2), std::invalid_argument);
  semaphore.release();
  EXPECT_EQ(semaphore.available(), Semaphore::max());
}

}  // namespace
}  // namespace bobbin::test
