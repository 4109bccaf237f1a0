#include <thread>

#include "pool/stats/sampler.hpp"
#include "pool/stats/timings.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

TEST(HistogramTest, PercentilesAreWithinABucket) {
  Histogram times;
  EXPECT_EQ(times.percentile(99), 0ns);
  for (int n = 1; n <= 1000; ++n) times.add(n * 1ms);
  EXPECT_EQ(times.count(), 1000U);
  EXPECT_EQ(times.mean(), 500500us);
  EXPECT_THAT(times.percentile(50), AllOf(testing::Ge(500ms), testing::Le(625ms)));
  EXPECT_EQ(times.percentile(100), 1s);
  times += times;
  times.add(Duration::forever());
  EXPECT_EQ(times.count(), 2001U);
  EXPECT_THROW(static_cast<void>(times.percentile(101)), std::invalid_argument);
}

TEST(HistogramTest, AFloodIsSampledWithWeightsThatAddUp) {
  ManualClock clock;
  detail::Sampler sampler;
  int readings = 0;
  std::uint32_t weight = 0;
  for (int event = 0; event < 100'000; ++event) {
    const detail::Sample sample = sampler.next();
    readings += sample.weight != 0 ? 1 : 0;
    weight += sample.weight;
  }
  EXPECT_LT(readings, 3000);
  EXPECT_NEAR(weight, 100'000, 128);
}

TEST(HistogramTest, AnExecutorsTimesAddUpOverMoreThreadsThanItHasStripes) {
  const ManualClock clock;
  detail::Timings timings;
  {
    std::vector<std::jthread> threads(70);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int run = 0; run < 100; ++run) timings.note_end({.time = now() - 2s, .weight = 1});
      });
    }
  }
  ExecutorStats stats;
  timings.add_to(stats);
  EXPECT_EQ(stats.run_time.count(), 7000U);
  EXPECT_EQ(stats.run_time.mean(), 2s);
}

}  // namespace
}  // namespace bobbin::test
