// The real executors under a manual clock, so that every figure is exact.

#include <thread>

#include <bobbin/timer/manual_clock.hpp>

#include "rehearsal/report.hpp"
#include "support/waiting.hpp"
#include "tools/scratch.hpp"

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

class Replays : public testing::Test {
 protected:
  /// Starts `count` requests of a second each, which all arrive at once.
  void begin(std::size_t count, const RehearseOptions& options) { begin(std::vector(count, Request{0s, 1s}), options); }

  void begin(std::vector<Request> requests, const RehearseOptions& options) {
    profile_.requests = std::move(requests);
    plan_ = make_plan(options);
    demand_ = measure_demand(profile_, plan_.downstream);
    thread_ = std::jthread([this] {
      recording_ = replay(profile_, demand_, plan_, progress_);
      is_over_ = true;
    });
  }

  /// Lets `length` pass, once the replay and `running` requests are asleep and `settled` ones are out of the way.
  void pass(Nanoseconds length, std::size_t running, std::size_t settled) {
    EXPECT_TRUE(test::eventually([&] { return progress_.settled == settled && clock_.armed_timers() == running + 1; }));
    clock_.advance(length);
  }

  /// Waits for the end. Time moves on, to wake the replay, only once no request is left that it could affect.
  Report finish() {
    EXPECT_TRUE(test::eventually([&] {
      if (progress_.settled == profile_.requests.size() && clock_.armed_timers() > 0) clock_.advance(20ms);
      return is_over_.load();
    }));
    thread_.join();
    return make_report(profile_, demand_, plan_, *recording_);
  }

  [[nodiscard]] std::string statuses() const {
    std::string letters;
    for (const Outcome& outcome : recording_->outcomes) letters += "ucfr"[static_cast<int>(outcome.status)];
    return letters;
  }

 private:
  ManualClock clock_;
  Profile profile_;
  Plan plan_;
  Demand demand_;
  Progress progress_;
  std::optional<Recording> recording_;
  std::atomic<bool> is_over_ = false;
  std::jthread thread_;
};

TEST_F(Replays, LatencyCountsTheWaitAndIsInTheProfilesTime) {
  begin(3, {.threads = "1", .speed = "10"});
  for (std::size_t done = 0; done < 3; ++done) pass(100ms, 1, done);
  const Report report = finish();
  EXPECT_EQ(report.total.latency->p50, 2s);
  EXPECT_EQ(report.total.latency->max, 3s);
  EXPECT_EQ(report.total.wait->p99, 2s);
  EXPECT_EQ(report.total.peak.queued, 2U);
  EXPECT_DOUBLE_EQ(report.total.per_second(report.total.completed), 1);
  EXPECT_FALSE(report.passes());
}

TEST_F(Replays, APoolGrowsWhenItsQueueIsFullAndThenRejects) {
  begin({{0s, 1s}, {0s, 1s}, {0s, 2s}, {0s, 2s}, {0s, 2s}}, {.threads = "1", .max_threads = "2", .queue = "1"});
  pass(1s, 2, 2);
  pass(1s, 2, 3);
  const Report report = finish();
  EXPECT_EQ(statuses(), "cccrr");
  EXPECT_EQ(report.total.peak.threads, 2U);
  EXPECT_EQ(report.total.latency->max, 2s);
  EXPECT_FALSE(report.passes());
}

TEST_F(Replays, DiscardOldestRejectsThoseThatQueued) {
  begin(4, {.threads = "1", .queue = "1", .policy = "discard-oldest", .max_rejected = "50%"});
  pass(1s, 1, 2);
  pass(1s, 1, 3);
  EXPECT_TRUE(finish().passes());
  EXPECT_EQ(statuses(), "crrc");
}

TEST_F(Replays, ArrivalsKeepToTheClockWhileThePolicyHoldsUpTheCaller) {
  begin({{0s, 10s}, {0s, 5s}, {1s, 1s}, {2s, 1s}}, {.threads = "1", .queue = "0", .policy = "caller-runs"});
  pass(1s, 2, 0);
  pass(1s, 2, 0);
  pass(3s, 2, 0);
  pass(1s, 2, 1);
  pass(1s, 2, 2);
  pass(3s, 1, 3);
  const Report report = finish();
  EXPECT_EQ(report.p99_lateness, 0s);
  EXPECT_EQ(report.total.ran_on_caller, 3U);
  EXPECT_EQ(report.total.peak.queued, 2U);
  EXPECT_EQ(report.total.wait->max, 4s);
}

TEST_F(Replays, ABlockedCallerGivesUpAtItsTimeout) {
  begin(2, {.threads = "1", .queue = "0", .policy = "block", .block_timeout = "300ms"});
  pass(300ms, 2, 0);
  pass(700ms, 1, 1);
  EXPECT_EQ(finish().total.rejected, 1U);
  EXPECT_EQ(statuses(), "cr");
}

TEST_F(Replays, AHangingDownstreamHoldsThreadsUntilTheTimeout) {
  begin({{0s, 1s}, {2s, 1s}}, {.executor = "virtual", .outage_at = "500ms", .outage_for = "3s", .timeout = "3s"});
  pass(2s, 1, 0);
  pass(1s, 2, 0);
  pass(1500ms, 1, 1);
  const Report report = finish();
  EXPECT_EQ(statuses(), "fc");
  EXPECT_EQ(report.total.latency->max, 2500ms);
  EXPECT_EQ(report.total.peak.threads, 2U);
  EXPECT_FALSE(report.passes());
}

TEST_F(Replays, WhatIsLeftAfterTheDrainIsUnfinishedAndFails) {
  begin(4, {.threads = "1", .drain = "500ms", .max_wait = "1h"});
  pass(1s, 1, 0);
  pass(500ms, 1, 1);
  const Report report = finish();
  EXPECT_EQ(statuses(), "cuuu");
  EXPECT_FALSE(report.passes());
}

}  // namespace
}  // namespace bobbin::tool
