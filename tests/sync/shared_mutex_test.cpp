#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include <bobbin/sync/shared_mutex.hpp>

#include "sync/fixture.hpp"

namespace bobbin::test {
namespace {

class SharedMutexTest : public SyncTest {
 protected:
  SharedMutex mutex_;
};
BOBBIN_ON_EVERY_THREAD_KIND(SharedMutexTest);

TEST_P(SharedMutexTest, WaitingReadersEnterTogether) {
  Latch all_inside(2);
  const auto read = [&] {
    const std::shared_lock guard(mutex_);
    all_inside.arrive_and_wait();
    EXPECT_FALSE(mutex_.try_lock());
    EXPECT_EQ(mutex_.owner(), 0U);
  };
  mutex_.lock();
  AnyThread first = start_queued(&mutex_, 1, read);
  AnyThread second = start_queued(&mutex_, 2, read);
  mutex_.unlock();
  first.join();
  second.join();
}

TEST_P(SharedMutexTest, NeitherSidePassesTheOther) {
  std::string order;
  const auto write = [&] {
    const std::lock_guard guard(mutex_);
    order += 'w';
  };
  mutex_.lock_shared();
  AnyThread writer = start_queued(&mutex_, 1, write);
  EXPECT_FALSE(mutex_.try_lock_shared());
  AnyThread reader = start_queued(&mutex_, 2, [&] {
    const std::shared_lock guard(mutex_);
    order += 'r';
  });
  AnyThread late_writer = start_queued(&mutex_, 3, write);
  mutex_.unlock_shared();
  for (AnyThread* thread : {&writer, &reader, &late_writer}) thread->join();
  EXPECT_EQ(order, "wrw");
}

TEST_P(SharedMutexTest, GreedyThreadsCannotStarveTheOtherSide) {
  for (const bool readers_are_greedy : {true, false}) {
    std::atomic<bool> served = false;
    const auto hold = [&](bool shared) {
      shared ? mutex_.lock_shared() : mutex_.lock();
      this_thread::sleep_for(200us);
      shared ? mutex_.unlock_shared() : mutex_.unlock();
    };
    stress(4, [&](int index, Random&) {
      while (index > 0 && !served) hold(readers_are_greedy);
      if (index > 0) return;
      for (int turn = 0; turn < 3; ++turn) hold(!readers_are_greedy);
      served = true;
    });
    EXPECT_TRUE(mutex_.try_lock());
    mutex_.unlock();
  }
}

TEST_P(SharedMutexTest, WriterThatGivesUpLetsTheReadersBehindItIn) {
  ManualClock clock;
  const std::shared_lock guard(mutex_);
  AnyThread writer = start_timed(clock, 1, [&] { EXPECT_FALSE(mutex_.try_lock_for(1s)); });
  AnyThread reader = start_timed(clock, 2, [&] { EXPECT_TRUE(std::shared_lock(mutex_, 1h).owns_lock()); });
  clock.advance(1s);
  reader.join();
}

TEST_P(SharedMutexTest, ReadersTimeOutAndStop) {
  ManualClock clock;
  run([&] { while_stopped([&] { EXPECT_THROW(mutex_.lock_shared_interruptibly(), Cancelled); }); });
  mutex_.lock();
  AnyThread timed = start_timed(clock, 1, [&] { EXPECT_FALSE(mutex_.try_lock_shared_until(now() + 1s)); });
  AnyThread interruptible =
      start_queued(&mutex_, 2, [&] { EXPECT_THROW(mutex_.lock_shared_interruptibly(), Cancelled); });
  AnyThread uninterruptible = start_queued(&mutex_, 3, [&] { EXPECT_NO_THROW(std::shared_lock{mutex_}); });
  clock.advance(1s);
  uninterruptible.request_stop();
  interruptible.request_stop();
  timed.join();
  interruptible.join();
  mutex_.unlock();
}

TEST_P(SharedMutexTest, WriterMayDestroyItAfterTheLastReader) {
  for (int round = 0; round < kRaces; ++round) {
    auto* mutex = new SharedMutex;
    mutex->lock_shared();
    AnyThread writer = start_queued(mutex, 1, [mutex] {
      mutex->lock();
      mutex->unlock();
      delete mutex;
    });
    mutex->unlock_shared();
  }
}

TEST_P(SharedMutexTest, Stress) {
  bool half_written = false;
  const auto read_or_write = [&](Random& random) {
    const Duration limit = random() % 2 == 0 ? Duration::forever() : short_limit(random);
    const bool writes = random() % 3 == 0;
    if (!(writes ? mutex_.try_lock_for(limit) : mutex_.try_lock_shared_for(limit))) return;
    EXPECT_FALSE(half_written);
    if (writes) half_written = true;
    sometimes_yield(random);
    if (writes) half_written = false;
    writes ? mutex_.unlock() : mutex_.unlock_shared();
  };
  stress(6, [&](int, Random& random) {
    for (int step = 0; step < 500; ++step) {
      unless_stopped_soon(random, [&] { read_or_write(random); });
      if (step % 4 == 0) std::shared_lock{mutex_}.unlock();  // a lost wake-up leaves this waiting for ever
    }
  });
  EXPECT_TRUE(mutex_.try_lock());
  mutex_.unlock();
}

}  // namespace
}  // namespace bobbin::test
