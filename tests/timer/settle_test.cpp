#include <atomic>
#include <mutex>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/bobbin.hpp>

#include "support/thread_kinds.hpp"

namespace bobbin {
namespace {

using namespace std::chrono_literals;

class SettleTest : public test::OnEveryThreadKind {
 protected:
  ManualClock clock_;
};
BOBBIN_ON_EVERY_THREAD_KIND(SettleTest);

TEST_P(SettleTest, WaitsForWhatAnAdvanceLeadsToThroughQueuesPoolsAndSockets) {
  auto pool = fixed_thread_pool(2);
  WorkStealingPool stealing({.parallelism = 2});
  auto ends = UnixStream::pair();
  BlockingQueue<int> ticks;
  std::atomic<int> arrived = 0;
  const auto ticker = start([&] {
    for (;; ticks.put(0)) this_thread::sleep_for(1s);
  });
  const auto relay = start([&] {
    while (ticks.take()) pool.execute([&] { ends.first.write_all("x"); });
  });
  const auto counter = start([&] {
    for (char byte = 0; ends.second.read({&byte, 1}) == 1;) stealing.execute([&] { ++arrived; });
  });
  run([&] {
    clock_.settle();
    for (int second = 1; second <= 50; ++second) {
      clock_.advance(1s);
      clock_.settle();
      ASSERT_EQ(arrived, second);
    }
  });
}

TEST_P(SettleTest, WaitsForAThreadThatComputesAndEndsOnAStop) {
  std::atomic<bool> may_end = false;
  std::atomic<bool> has_ended = false;
  const std::jthread computing([&] {
    while (!may_end) std::this_thread::yield();
    has_ended = true;
  });
  {
    const auto stopped = start([&] { EXPECT_THROW(clock_.settle(), Cancelled); });
  }
  const auto wait_for_it = [&] {
    clock_.settle();
    EXPECT_TRUE(has_ended);
  };
  auto first = start(wait_for_it);
  auto second = start(wait_for_it);
  std::this_thread::sleep_for(20ms);  // time to return too soon
  may_end = true;
  first.join();
  second.join();
}

TEST(SettleBlockedTest, AThreadThatBlocksItsCarrierIsWaitingAndThoseBehindItRun) {
  ManualClock clock;
  Scheduler scheduler({.carriers = 1});
  std::mutex mutex;
  std::unique_lock held(mutex);
  std::atomic<bool> has_run = false;
  auto ends = UnixStream::pair();
  std::atomic<int> bytes = 0;
  const auto reader = scheduler.start([&] {
    for (char byte = 0; ends.first.read({&byte, 1}) == 1;) ++bytes;
  });
  clock.settle();
  const auto blocked = scheduler.start([&] { const std::scoped_lock lock(mutex); });
  const auto behind = scheduler.start([&] { has_run = true; });
  clock.settle();
  EXPECT_TRUE(has_run);
  for (int sent = 1; sent <= 20; ++sent) {
    ends.second.write_all("x");
    clock.settle();
    EXPECT_EQ(bytes, sent);
  }
  held.unlock();
}

}  // namespace
}  // namespace bobbin
