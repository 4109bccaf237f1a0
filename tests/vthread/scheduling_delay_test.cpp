#include <chrono>

#include <bobbin/diag/metrics.hpp>

#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

// The clock is read only to know how long the carrier was held at least, so a slow machine changes nothing.
TEST(SchedulingDelayTest, CountsFromAStartOrAWakeUpUntilTheThreadRuns) {
  Scheduler scheduler(one_carrier());
  Latch gate(1);
  VirtualThread woken = scheduler.start([&] { gate.wait(); });
  VirtualThread started;
  std::chrono::nanoseconds held{};
  auto holder = scheduler.start([&] {
    gate.count_down();
    started = start_virtual_thread([] {});
    for (const Deadline from = std::chrono::steady_clock::now(); held < 5ms;)
      held = std::chrono::steady_clock::now() - from;
  });
  holder.join();
  woken.join();
  started.join();
  const Histogram delays = scheduler.stats().scheduling_delay;
  EXPECT_EQ(delays.count(), 4U);
  EXPECT_GE(delays.percentile(75), held);
  EXPECT_GE(delays.total(), 2 * held);
  EXPECT_THAT(metrics_text(),
              testing::HasSubstr("bobbin_scheduler_scheduling_delay_seconds_count{scheduler=\"solo\"} 4\n"));
}

TEST(SchedulingDelayTest, AmongFrequentYieldsASampleStandsForAll) {
  const std::size_t yields = scaled(100'000);
  Scheduler scheduler(one_carrier());
  std::atomic<std::size_t> done = 0;
  run_threads(scheduler, 2, [&](std::size_t) {
    while (++done < yields) this_thread::yield();
  });
  EXPECT_THAT(scheduler.stats().scheduling_delay.count(),
              testing::AllOf(testing::Ge(yields - 128), testing::Le(yields + 3)));
}

}  // namespace
}  // namespace bobbin::test
