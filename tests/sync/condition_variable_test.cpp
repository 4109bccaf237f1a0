#include <memory>
#include <mutex>
#include <string>

#include <bobbin/sync/condition_variable.hpp>
#include <bobbin/sync/mutex.hpp>

#include "sync/fixture.hpp"

namespace bobbin::test {
namespace {

class ConditionVariableTest : public SyncTest {
 protected:
  bool is_notified_within(Duration limit) {
    std::unique_lock lock(mutex_);
    return condition_.wait_for(lock, limit) == std::cv_status::no_timeout;
  }

  Mutex mutex_;
  ConditionVariable condition_;
};
BOBBIN_ON_EVERY_THREAD_KIND(ConditionVariableTest);

TEST_P(ConditionVariableTest, NotifiesTheOldestWaiterOrAll) {
  ManualClock clock;
  condition_.notify_one();  // not kept
  std::vector<AnyThread> waiters(3);
  for (std::size_t index = 0; index < 3; ++index) {
    waiters[index] = start_timed(clock, index + 1, [&] { EXPECT_TRUE(is_notified_within(1h)); });
  }
  condition_.notify_one();
  waiters[0].join();
  EXPECT_EQ(clock.armed_timers(), 2U);
  condition_.notify_all();
  for (AnyThread& waiter : waiters) waiter.join();
}

TEST_P(ConditionVariableTest, TimedWaitReturnsTheLastAnswer) {
  ManualClock clock;
  for (const bool becomes_ready : {false, true}) {
    bool ready = false;
    AnyThread waiter = start_timed(clock, 1, [&] {
      const std::lock_guard guard(mutex_);
      EXPECT_EQ(condition_.wait_for(mutex_, 1s, [&] { return ready; }), becomes_ready);
    });
    mutex_.lock();
    ready = becomes_ready;
    mutex_.unlock();
    clock.advance(1s);
    waiter.join();
  }
}

TEST_P(ConditionVariableTest, StoppedWaitThrowsOnlyOnceItHasTheLockAgain) {
  ManualClock clock;
  AnyThread waiter = start_timed(clock, 1, [&] {
    std::unique_lock lock(mutex_);
    EXPECT_THROW(condition_.wait_for(lock, 1h), Cancelled);
    EXPECT_EQ(mutex_.owner(), this_thread::id());
    EXPECT_NO_THROW(condition_.wait(lock, [] { return true; }));
  });
  const std::lock_guard guard(mutex_);
  waiter.request_stop();
  EXPECT_TRUE(eventually_queued(&mutex_, 1));
}

TEST_P(ConditionVariableTest, ReleasesEveryHoldOfAReentrantLock) {
  ReentrantLock reentrant;
  bool ready = false;
  run([&] {
    const std::lock_guard outer(reentrant);
    std::unique_lock inner(reentrant);
    AnyThread notifier = start([&] {
      const std::lock_guard guard(reentrant);
      EXPECT_EQ(reentrant.hold_count(), 1U);
      ready = true;
      condition_.notify_one();
    });
    condition_.wait(inner, [&] { return ready; });
    EXPECT_EQ(reentrant.hold_count(), 2U);
  });
}

TEST_P(ConditionVariableTest, WaiterThatGivesUpSwallowsNoNotification) {
  ManualClock clock;
  for (int round = 0; round < kRaces; ++round) {
    bool first_was_notified = false;
    AnyThread first = start_timed(clock, 1, [&] { first_was_notified = is_notified_within(1s); });
    bool second_was_notified = false;
    AnyThread second = start_timed(clock, 2, [&] { second_was_notified = is_notified_within(1h); });
    race(round, clock, first, [&] { condition_.notify_one(); });
    if (first_was_notified) clock.advance(1h);
    second.join();
    EXPECT_NE(first_was_notified, second_was_notified);
  }
}

TEST_P(ConditionVariableTest, MayBeDestroyedOnceEveryWaiterIsNotified) {
  ManualClock clock;
  for (int round = 0; round < kRaces; ++round) {
    auto condition = std::make_unique<ConditionVariable>();
    AnyThread waiter = start_timed(clock, 1, [&, alias = condition.get()] {
      std::unique_lock lock(mutex_);
      alias->wait_for(lock, 1s);
    });
    race(round, clock, waiter, [&] {
      condition->notify_all();
      condition.reset();
    });
    EXPECT_EQ(mutex_.owner(), 0U);
  }
}

// One ticket goes round. A notification that is lost leaves the threads that wait without a limit there for ever.
TEST_P(ConditionVariableTest, Stress) {
  int tickets = 1;
  stress(6, [&](int, Random& random) {
    const auto has_ticket = [&] { return tickets > 0; };
    for (int step = 0; step < 300; ++step) {
      std::unique_lock lock(mutex_);
      const auto form = random() % 3;
      if (form == 0) condition_.wait(lock, has_ticket);
      if (form == 1 && !condition_.wait_for(lock, short_limit(random), has_ticket)) continue;
      if (form == 2 && !unless_stopped_soon(random, [&] { condition_.wait(lock, has_ticket); })) continue;
      EXPECT_EQ(tickets--, 1);
      lock.unlock();
      sometimes_yield(random);
      lock.lock();
      ++tickets;
      lock.unlock();
      condition_.notify_one();
    }
  });
  EXPECT_EQ(tickets, 1);
}

}  // namespace
}  // namespace bobbin::test
