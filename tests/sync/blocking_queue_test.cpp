#include <array>
#include <memory>
#include <stdexcept>

#include <bobbin/sync/blocking_queue.hpp>

#include "sync/fixture.hpp"
#include "sync/parcel.hpp"

namespace bobbin::test {
namespace {

class BlockingQueueTest : public SyncTest {};
BOBBIN_ON_EVERY_THREAD_KIND(BlockingQueueTest);

TEST_P(BlockingQueueTest, DrainTakesWhatWasThereAndLetsPuttersIn) {
  ManualClock clock;
  for (const std::size_t capacity : {0, 3}) {
    BlockingQueue<int> queue(capacity);
    for (int number = 1; queue.try_put(number);) ++number;
    AnyThread putter = start_timed(clock, 1, [&] { EXPECT_TRUE(queue.put_for(9, 1h)); });
    std::vector<int> items{0};
    EXPECT_EQ(queue.drain_to(items, 0), 0);
    EXPECT_EQ(queue.drain_to(items), capacity == 0 ? 1 : 3);
    putter.join();
    EXPECT_EQ(items, (capacity == 0 ? std::vector{0, 9} : std::vector{0, 1, 2, 3}));
    EXPECT_EQ(queue.drain_to(items, 5), capacity == 0 ? 0 : 1);
  }
}

TEST(BlockingQueueDrainTest, AnItemThatTheContainerRefusesStaysFirst) {
  struct OneSlot {
    void push_back(std::unique_ptr<int>&& item) { held = held ? throw std::length_error("full") : std::move(item); }
    std::unique_ptr<int> held;
  };
  BlockingQueue<std::unique_ptr<int>> queue;
  for (const int number : {1, 2, 3}) queue.put(std::make_unique<int>(number));
  OneSlot slot;
  EXPECT_THROW(queue.drain_to(slot), std::length_error);
  EXPECT_EQ(*slot.held, 1);
  EXPECT_EQ(**queue.take(), 2);
}

TEST_P(BlockingQueueTest, KeepsOrderAtEveryCapacity) {
  for (const std::size_t capacity : {std::size_t{0}, std::size_t{1}, std::size_t{7}, kUnbounded}) {
    BlockingQueue<int> queue(capacity);
    AnyThread producer = start([&] {
      for (int number = 0; number < 200; ++number) EXPECT_TRUE(queue.put(number));
      queue.close();
    });
    run([&] {
      int expected = 0;
      while (const auto number = queue.take()) {
        EXPECT_EQ(*number, expected++);
        EXPECT_LE(queue.size(), capacity);
      }
      EXPECT_EQ(expected, 200);
    });
  }
}

TEST_P(BlockingQueueTest, ServesWaitersInOrder) {
  ManualClock clock;
  for (const std::size_t capacity : {0, 1}) {
    BlockingQueue<Parcel> queue(capacity);
    std::array<AnyThread, 3> threads;
    for (int turn = 0; turn < 3; ++turn) {
      threads.at(turn) = start_timed(clock, turn + 1, [&, turn] { EXPECT_EQ(queue.take_for(1h)->number, turn); });
    }
    for (int turn = 0; turn < 3; ++turn) EXPECT_TRUE(queue.try_put(Parcel(turn)));
    for (AnyThread& thread : threads) thread.join();

    EXPECT_EQ(queue.try_put(Parcel(-1)), capacity == 1);
    for (int turn = 0; turn < 3; ++turn) {
      threads.at(turn) = start_timed(clock, turn + 1, [&, turn] { EXPECT_TRUE(queue.put_for(Parcel(turn), 1h)); });
    }
    for (int turn = capacity == 1 ? -1 : 0; turn < 3; ++turn) EXPECT_EQ(queue.try_take().value().number, turn);
    for (AnyThread& thread : threads) thread.join();
    EXPECT_FALSE(queue.try_take().has_value());
  }
}

TEST_P(BlockingQueueTest, PutThatFailsLeavesItsItem) {
  ManualClock clock;
  BlockingQueue<Parcel> queue(0);
  Parcel parcel(1);
  EXPECT_FALSE(queue.try_put(std::move(parcel)));
  // NOLINTBEGIN(bugprone-use-after-move): that is the promise
  AnyThread putter = start_timed(clock, 1, [&] { EXPECT_FALSE(queue.put_until(std::move(parcel), now() + 1h)); });
  clock.advance(1h);
  putter.join();
  putter =
      start_timed(clock, 1, [&] { EXPECT_THROW(static_cast<void>(queue.put_for(std::move(parcel), 1h)), Cancelled); });
  putter.request_stop();
  putter.join();
  putter = start_timed(clock, 1, [&] { EXPECT_FALSE(queue.put_for(std::move(parcel), 1h)); });
  queue.close();
  putter.join();
  EXPECT_FALSE(queue.put(std::move(parcel)));
  EXPECT_EQ(parcel.number, 1);
  // NOLINTEND(bugprone-use-after-move)
}

TEST_P(BlockingQueueTest, TakeTimesOutStopsAndEndsOnClose) {
  ManualClock clock;
  BlockingQueue<int> queue;
  AnyThread timed = start_timed(clock, 1, [&] { EXPECT_THROW(queue.take_until(now() + 1s), Timeout); });
  AnyThread stopped = start_timed(clock, 2, [&] { EXPECT_THROW(queue.take_for(1h), Cancelled); });
  AnyThread last = start_timed(clock, 3, [&] { EXPECT_FALSE(queue.take_for(1h).has_value()); });
  clock.advance(1s);
  stopped.request_stop();
  timed.join();
  stopped.join();
  queue.close();
}

TEST_P(BlockingQueueTest, StoppedTaskThrowsOnlyIfItHasToWait) {
  BlockingQueue<int> queue(1);
  run([&] {
    while_stopped([&] {
      EXPECT_THROW(queue.take(), Cancelled);
      EXPECT_TRUE(queue.put(1));
      EXPECT_THROW(queue.put(2), Cancelled);
      queue.close();
      EXPECT_TRUE(queue.is_closed());
      EXPECT_EQ(queue.take().value(), 1);
      EXPECT_FALSE(queue.take().has_value());
    });
  });
}

TEST_P(BlockingQueueTest, WaiterThatGivesUpLosesNoItem) {
  ManualClock clock;
  BlockingQueue<Parcel> queue(0);
  for (int round = 0; round < kRaces; ++round) {
    bool put = false;
    bool taken = false;
    AnyThread taker = start_timed(clock, 1, [&] {
      try {
        taken = queue.take_for(1s).has_value();
      } catch (const Timeout&) {
      }
    });
    race(round, clock, taker, [&] { put = queue.try_put(Parcel(1)); });
    ASSERT_EQ(put, taken);

    put = false;
    AnyThread putter = start_timed(clock, 1, [&] { put = queue.put_for(Parcel(1), 1s); });
    race(round, clock, putter, [&] { taken = queue.try_take().has_value(); });
    ASSERT_EQ(put, taken);
  }
}

TEST_P(BlockingQueueTest, WokenThreadMayDestroyIt) {
  for (int round = 0; round < kRaces; ++round) {
    auto* queue = new BlockingQueue<Parcel>(round % 2);
    const bool closes = round % 3 == 0;
    AnyThread taker = start([queue, closes] {
      EXPECT_NE(queue->take().has_value(), closes);
      delete queue;
    });
    run([queue, closes] { closes ? queue->close() : static_cast<void>(queue->put(Parcel(1))); });
    taker.join();
  }
}

TEST_P(BlockingQueueTest, PutThatIsStillMovingItsItemComesBeforeAClose) {
  ManualClock clock;
  BlockingQueue<Parcel> queue(1);
  Latch may_move(1);
  AnyThread putter = start_queued(&may_move, 1, [&] { EXPECT_TRUE(queue.put(Parcel(1, [&] { may_move.wait(); }))); });
  EXPECT_FALSE(queue.try_put(Parcel(2)));
  queue.close();
  AnyThread first = start_timed(clock, 1, [&] { EXPECT_EQ(queue.take_for(1h).value().number, 1); });
  AnyThread second = start_timed(clock, 2, [&] { EXPECT_FALSE(queue.take_for(1h).has_value()); });
  may_move.count_down();
  first.join();
  second.join();
}

TEST_P(BlockingQueueTest, MoveThatThrowsFailsOnlyItsOwnPut) {
  ManualClock clock;
  const auto fragile = [] { return Parcel(-1, [] { throw std::range_error("fragile"); }); };
  for (const std::size_t capacity : {0, 1}) {
    BlockingQueue<Parcel> queue(capacity);
    AnyThread taker = start_timed(clock, 1, [&] { EXPECT_EQ(queue.take_for(1h).value().number, 1); });
    EXPECT_THROW(queue.put(fragile()), std::range_error);
    queue.put(Parcel(1));
    taker.join();

    const bool holds_one = queue.try_put(Parcel(2));
    AnyThread failing =
        start_timed(clock, 1, [&] { EXPECT_THROW(static_cast<void>(queue.put_for(fragile(), 1h)), std::range_error); });
    AnyThread next = start_timed(clock, 2, [&] { EXPECT_TRUE(queue.put_for(Parcel(3), 1h)); });
    EXPECT_EQ(queue.take().value().number, holds_one ? 2 : 3);
    failing.join();
    next.join();
    EXPECT_EQ(queue.size(), capacity);
  }
}

Duration any_limit(Random& random) { return random() % 2 == 0 ? Duration::forever() : short_limit(random); }

void sometimes_stopped(Random& random, const std::function<void()>& step) {
  if (random() % 3 == 0) {
    unless_stopped_soon(random, step);
  } else {
    step();
  }
}

TEST_P(BlockingQueueTest, Stress) {
  for (const std::size_t capacity : {0, 2}) {
    BlockingQueue<Parcel> queue(capacity);
    std::atomic<int> producers = 3;
    std::atomic<int> balance = 0;
    const auto produce = [&](Random& random) {
      for (int number = 1; number <= 300; ++number) {
        const Duration limit = any_limit(random);
        const auto put = [&] { balance += queue.put_for(Parcel(number, this_thread::yield), limit) ? number : 0; };
        sometimes_stopped(random, put);
      }
      if (--producers == 0) queue.close();
    };
    const auto consume = [&](Random& random) {
      bool open = true;
      const auto take = [&] {
        const auto parcel = queue.take();
        open = parcel.has_value();
        if (open) balance -= parcel->number;
      };
      while (open) sometimes_stopped(random, take);
    };
    stress(6, [&](int index, Random& random) { index < 3 ? produce(random) : consume(random); });
    EXPECT_EQ(balance, 0);
  }
}

TEST(BlockingQueueItemTest, StaysFirstIfMovingItOutThrows) {
  BlockingQueue<Parcel> queue;
  int moves = 0;
  queue.put(Parcel(1, [&] {
    if (++moves == 2) throw std::range_error("fragile");
  }));
  queue.put(Parcel(2));
  EXPECT_THROW(queue.take(), std::range_error);
  EXPECT_EQ(queue.take().value().number, 1);
}

TEST(BlockingQueueItemTest, IsDestroyedWithTheQueueOrTheFailedPut) {
  const auto shared = std::make_shared<int>();
  {
    BlockingQueue<std::shared_ptr<int>> queue(1);
    EXPECT_TRUE(queue.put(shared));
    EXPECT_FALSE(queue.try_put(shared));
    EXPECT_EQ(shared.use_count(), 2);
  }
  EXPECT_EQ(shared.use_count(), 1);
}

}  // namespace
}  // namespace bobbin::test
