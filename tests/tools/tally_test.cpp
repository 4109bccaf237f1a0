#include "rehearsal/tally.hpp"

#include "tools/scratch.hpp"

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

TEST(Downstreams, AnOutageTouchesOnlyTheCallsThatOverlapIt) {
  const Downstream hangs{.outage = Outage{10s, 15s, OutageMode::kHang}};
  EXPECT_EQ(hangs.call(8s, 2s), (Call{10s, false}));
  EXPECT_EQ(hangs.call(9s, 2s), (Call{16s, false}));
  EXPECT_EQ(hangs.call(12s, 2s), (Call{17s, false}));
  EXPECT_EQ(hangs.call(15s, 2s), (Call{17s, false}));
  const Downstream fails{.outage = Outage{10s, 15s, OutageMode::kFail}};
  EXPECT_EQ(fails.call(9s, 2s), (Call{10s, true}));
  EXPECT_EQ(fails.call(12s, 2s), (Call{12s, true}));
}

TEST(Demands, ThePeakIsWhatWouldBeInProgressIfNothingWaited) {
  const Demand demand = measure_demand({.requests = {{0s, 4s}, {500ms, 500ms}, {1s, 1s}, {1200ms, 500ms}}}, {});
  EXPECT_EQ(demand.peak_in_progress, 3U);
  EXPECT_EQ(demand.busiest_second, 3U);
  EXPECT_DOUBLE_EQ(demand.mean_in_progress, 1.5);
  EXPECT_FALSE(demand.has_coarse_times);
  EXPECT_TRUE(measure_demand({.requests = {{0s, 1s}, {0s, 1s}, {1s, 1s}}}, {}).has_coarse_times);
}

TEST(Tallies, IntervalsWidenAndKeepTheirPeaks) {
  Gauges gauges(120s);
  EXPECT_EQ(gauges.width(), 1s);
  gauges.note(5s, {.queued = 7});
  gauges.note(5s, {.queued = 2});
  gauges.note(900s, {});
  EXPECT_EQ(gauges.width(), 4s);
  EXPECT_EQ(gauges.peaks().size(), 226U);
  EXPECT_EQ(gauges.peaks()[1].queued, 7U);
  EXPECT_EQ(gauges.peaks()[2].queued, 2U);
}

TEST(Tallies, LatencyCountsWhereARequestArrivedAndThroughputWhereItEnded) {
  const Profile profile{.requests = std::vector<Request>(201)};
  Recording recording{{{.status = RequestStatus::kRejected}}, Gauges(120s)};
  for (int rank = 200; rank > 0; --rank) recording.outcomes.push_back({0s, rank * 10ms, RequestStatus::kCompleted});
  recording.gauges.note(2s, {});

  const std::vector<Tally> timeline = tally(profile, recording, 100);
  ASSERT_EQ(timeline.size(), 3U);
  EXPECT_EQ(timeline[0].rejected, 1U);
  EXPECT_EQ(timeline[0].latency->p50, 1000ms);
  EXPECT_EQ(timeline[0].latency->p90, 1800ms);
  EXPECT_EQ(timeline[0].latency->p99, 1980ms);
  EXPECT_EQ(timeline[0].latency->max, 2000ms);
  EXPECT_FALSE(timeline[1].latency);
  EXPECT_THAT((std::vector{timeline[0].completions, timeline[1].completions, timeline[2].completions}),
              ElementsAre(99, 100, 1));
}

}  // namespace
}  // namespace bobbin::tool
