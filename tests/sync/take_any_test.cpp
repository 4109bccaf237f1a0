#include <array>

#include <bobbin/sync/take_any.hpp>

#include "sync/fixture.hpp"
#include "sync/parcel.hpp"

namespace bobbin::test {
namespace {

class TakeAnyTest : public SyncTest {
 protected:
  BlockingQueue<int> numbers_;
  BlockingQueue<Parcel> parcels_{0};
};
BOBBIN_ON_EVERY_THREAD_KIND(TakeAnyTest);

TEST_P(TakeAnyTest, TakesOnlyFromTheQueueThatHasAnItemFirst) {
  ManualClock clock;
  AnyThread taker =
      start_timed(clock, 1, [&] { EXPECT_EQ(std::get<1>(take_any_for(1h, numbers_, parcels_).value()).number, 7); });
  EXPECT_TRUE(parcels_.try_put(Parcel(7)));
  numbers_.put(8);
  taker.join();
  EXPECT_EQ(std::get<0>(try_take_any(numbers_, parcels_).value()), 8);
  EXPECT_FALSE(try_take_any(numbers_, parcels_).has_value());
}

TEST_P(TakeAnyTest, EndsOnlyWhenAllAreClosedAndDrained) {
  ManualClock clock;
  AnyThread taker = start_timed(clock, 1, [&] { EXPECT_TRUE(take_any_for(1h, numbers_, parcels_).has_value()); });
  parcels_.close();
  numbers_.put(1);
  taker.join();
  taker = start_timed(clock, 1, [&] { EXPECT_FALSE(take_any_for(1h, numbers_, parcels_).has_value()); });
  numbers_.close();
  taker.join();
  EXPECT_FALSE(take_any(numbers_, parcels_).has_value());
}

TEST_P(TakeAnyTest, TimesOutAndStopsLeavingNoTrace) {
  ManualClock clock;
  AnyThread timed =
      start_timed(clock, 1, [&] { EXPECT_THROW(take_any_until(now() + 1s, numbers_, parcels_), Timeout); });
  AnyThread stopped = start_timed(clock, 2, [&] { EXPECT_THROW(take_any_for(1h, numbers_, parcels_), Cancelled); });
  clock.advance(1s);
  stopped.request_stop();
  timed.join();
  stopped.join();
  EXPECT_FALSE(parcels_.try_put(Parcel(1)));
  numbers_.put(1);
  while_stopped([&] { EXPECT_TRUE(take_any(numbers_, parcels_).has_value()); });
}

TEST_P(TakeAnyTest, QueueMayBeNamedTwice) {
  ManualClock clock;
  AnyThread taker = start_timed(clock, 1, [&] { EXPECT_TRUE(take_any_for(1h, numbers_, numbers_).has_value()); });
  numbers_.put(1);
  numbers_.put(2);
  taker.join();
  EXPECT_EQ(numbers_.try_take().value(), 2);
  taker = start_timed(clock, 1, [&] { EXPECT_FALSE(take_any_for(1h, numbers_, numbers_).has_value()); });
  numbers_.close();
}

TEST_P(TakeAnyTest, BusyQueueCannotStarveAnother) {
  BlockingQueue<int> other;
  for (int number = 0; number < 200; ++number) EXPECT_TRUE(numbers_.put(number) && other.put(number));
  run([&] {
    for (int turn = 0; turn < 200; ++turn) take_any(numbers_, other);
  });
  EXPECT_EQ(numbers_.size() + other.size(), 200U);
  EXPECT_GT(std::min(numbers_.size(), other.size()), 50U);
}

TEST_P(TakeAnyTest, Stress) {
  constexpr int kItems = 500;
  std::array<std::atomic<int>, kItems> arrivals{};
  const auto produce = [&](bool parcels, Random& random) {
    for (int number = parcels ? 1 : 0; number < kItems; number += 2) {
      EXPECT_TRUE(parcels ? parcels_.put(Parcel(number)) : numbers_.put(number));
      sometimes_yield(random);
    }
    parcels ? parcels_.close() : numbers_.close();
  };
  const auto consume = [&](Random& random) {
    bool open = true;
    const auto take = [&] {
      const auto item = take_any(numbers_, parcels_);
      open = item.has_value();
      if (open) ++arrivals.at(item->index() == 0 ? std::get<0>(*item) : std::get<1>(*item).number);
    };
    while (open) random() % 2 == 0 ? static_cast<void>(unless_stopped_soon(random, take)) : take();
  };
  stress(6, [&](int index, Random& random) { index < 2 ? produce(index == 0, random) : consume(random); });
  for (const std::atomic<int>& count : arrivals) ASSERT_EQ(count, 1);
}

}  // namespace
}  // namespace bobbin::test
