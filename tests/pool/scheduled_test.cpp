#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class ScheduledTest : public FailsOnUncaught<> {
 protected:
  /// Notes the second at which each run starts. The first lasts for `first_run`.
  auto ticker(Duration first_run = {}) {
    return [this, first_run]() mutable {
      seconds_.add((now() - start_) / 1s);
      clock_.advance(std::exchange(first_run, {}));
    };
  }

  /// Moves time on a second at a time, whenever the pool is waiting for a later one.
  void tick(int seconds) {
    for (clock_.wait_for_timers(1); seconds > 0; --seconds) {
      clock_.advance(1s);
      clock_.wait_for_timers(1);
    }
  }

  ManualClock clock_;
  Deadline start_ = now();
  Journal<long> seconds_;
  Hold hold_;
  ScheduledThreadPool pool_ = scheduled_thread_pool(1);
};

TEST_F(ScheduledTest, RunsByDueTimeAndThenByArrival) {
  hold_.occupy(pool_);
  pool_.schedule(seconds_.adder(5), 2s);
  pool_.schedule(seconds_.adder(3), 1s);
  pool_.schedule(seconds_.adder(4), 1s);
  pool_.execute(seconds_.adder(1));
  pool_.schedule(seconds_.adder(2), -5s);
  auto never = pool_.schedule(seconds_.adder(6), std::chrono::hours::max());
  EXPECT_EQ(pool_.stats().queued, 6U);
  EXPECT_EQ(pool_.stats().threads, 1U);
  auto last = pool_.schedule([] { return 7; }, 2s);
  clock_.advance(2s);
  hold_.release();
  EXPECT_EQ(last.get(), 7);
  EXPECT_THAT(seconds_.take(), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_EQ(never.state(), kPending);
}

TEST_F(ScheduledTest, AnEarlierTaskTakesOverTheTimerAndACancelledOneLeavesNone) {
  auto later = pool_.schedule([] {}, 1h);
  clock_.wait_for_timers(1);
  auto sooner = pool_.schedule([] {}, 2s);
  clock_.advance(1s);
  EXPECT_EQ(sooner.state(), kPending);
  clock_.advance(1s);
  sooner.get();
  clock_.wait_for_timers(1);
  later.cancel();
  EXPECT_EQ(pool_.stats().queued, 0U);
  EXPECT_TRUE(eventually([&] { return clock_.armed_timers() == 0; }));
}

TEST_F(ScheduledTest, TasksThatFallDueTogetherRunTogether) {
  auto pool = scheduled_thread_pool(3);
  for (int i = 0; i < 3; ++i) pool.schedule(hold_.task(), 1s);
  clock_.advance(1s);
  hold_.await(3);
  hold_.release();
}

TEST_F(ScheduledTest, AFixedRateKeepsToItsSchedule) {
  auto series = pool_.schedule_at_fixed_rate(ticker(1s), 0s, 3s);
  tick(6);
  EXPECT_THAT(seconds_.take(), ElementsAre(0, 3, 6));
  EXPECT_EQ(series.state(), kPending);
}

TEST_F(ScheduledTest, AFixedDelayCountsFromTheEndOfTheRun) {
  pool_.schedule_with_fixed_delay(ticker(1s), 0s, 3s);
  tick(6);
  EXPECT_THAT(seconds_.take(), ElementsAre(0, 4, 7));
}

TEST_F(ScheduledTest, MissedRunsCoalesce) {
  pool_.schedule_at_fixed_rate(ticker(7s), 0s, 2s);
  tick(3);
  EXPECT_THAT(seconds_.take(), ElementsAre(0, 7, 8, 10));
}

TEST_F(ScheduledTest, MissedRunsCatchUpIfAskedTo) {
  pool_.schedule_at_fixed_rate(ticker(7s), 0s, 2s, {.missed_runs = MissedRuns::kCatchUp});
  tick(1);
  EXPECT_THAT(seconds_.take(), ElementsAre(0, 7, 7, 7, 8));
}

TEST_F(ScheduledTest, AnErrorOnTheThirdRunIsReportedAndStopsTheSeriesOrNot) {
  const auto failing = [](int& runs) {
    return [&runs] {
      if (++runs == 3) throw Boom();
    };
  };
  int stopping_runs = 0;
  int continuing_runs = 0;
  auto stopping = pool_.schedule_at_fixed_rate(failing(stopping_runs), 1s, 1s);
  auto continuing = pool_.schedule_at_fixed_rate(failing(continuing_runs), 1s, 1s, {.on_error = OnError::kContinue});
  tick(5);
  EXPECT_THROW(stopping.get(), Boom);
  continuing.cancel_and_wait();
  EXPECT_EQ(stopping_runs, 3);
  EXPECT_EQ(continuing_runs, 5);
  EXPECT_THAT(uncaught_.take(), ElementsAre("boom", "boom"));
  EXPECT_EQ(pool_.stats().failed, 2U);
}

TEST_F(ScheduledTest, RunsNeverOverlapAndMayCancelTheirOwnSeries) {
  auto pool = scheduled_thread_pool(4);
  int runs = 0;
  Future<void> series;
  const auto run = [&] {
    if (++runs == 500) series.cancel_and_wait();
  };
  series = pool.schedule_at_fixed_rate(run, 1s, 1ms, {.missed_runs = MissedRuns::kCatchUp});
  for (int i = 0; i < 3; ++i) pool.execute([] {});
  clock_.advance(1h);
  EXPECT_THROW(series.get(), Cancelled);
  pool.close();
  EXPECT_EQ(runs, 500);
}

TEST_F(ScheduledTest, ShutdownKeepsDelayedTasksAndCancelsPeriodicOnes) {
  auto delayed = pool_.schedule([] {}, 5s);
  auto unwanted = pool_.schedule([] {}, 1h);
  auto periodic = pool_.schedule_at_fixed_rate([] {}, 1s, 1s);
  pool_.shutdown();
  EXPECT_EQ(periodic.state(), kCancelled);
  clock_.advance(5s);
  delayed.get();
  EXPECT_FALSE(pool_.is_terminated());
  unwanted.cancel();
  EXPECT_TRUE(pool_.await_termination(1h));
}

TEST_F(ScheduledTest, AShutdownDuringAPeriodicRunMakesItTheLast) {
  auto periodic = pool_.schedule_at_fixed_rate(hold_.task(), 0s, 1s);
  hold_.await(1);
  pool_.shutdown();
  EXPECT_EQ(periodic.state(), kPending);
  hold_.release();
  EXPECT_TRUE(pool_.await_termination(1h));
  EXPECT_EQ(periodic.state(), kCancelled);
}

TEST_F(ScheduledTest, ShutdownNowStopsAStageOfASeriesThatAShutdownHasEnded) {
  Sleeper sleeper;
  auto stage =
      pool_.schedule_at_fixed_rate(hold_.task(), 0s, 1s).handle([&](const Result<void>&) { sleeper.task()(); });
  hold_.await(1);
  pool_.shutdown();
  hold_.release();
  sleeper.begun.wait();
  pool_.shutdown_now();
  EXPECT_EQ(error_of(stage), "cancelled");
  pool_.close();
}

TEST_F(ScheduledTest, TheChoicesAtShutdownCanBeReversedEvenAfterIt) {
  pool_.set_at_shutdown(AtShutdown::kCancel, AtShutdown::kKeep);
  hold_.occupy(pool_);
  auto due = pool_.submit([] {});
  auto delayed = pool_.schedule([] {}, 5s);
  auto periodic = pool_.schedule_at_fixed_rate(ticker(), 1s, 1s);
  pool_.shutdown();
  EXPECT_EQ(delayed.state(), kCancelled);
  hold_.release();
  due.get();
  tick(2);
  EXPECT_THAT(seconds_.take(), ElementsAre(1, 2));
  pool_.set_at_shutdown(AtShutdown::kCancel, AtShutdown::kCancel);
  EXPECT_EQ(periodic.state(), kCancelled);
  EXPECT_TRUE(pool_.await_termination(1h));
}

TEST_F(ScheduledTest, TheDestructorCancelsWhatIsNotYetDue) {
  auto delayed = pool_.schedule([] {}, 1h);
  auto due = pool_.submit([] {});
  pool_ = scheduled_thread_pool(1);
  EXPECT_EQ(delayed.state(), kCancelled);
  EXPECT_EQ(due.state(), kSucceeded);
}

TEST_F(ScheduledTest, APeriodicJobFromShutdownNowRunsOnceOnAnotherPool) {
  auto series = pool_.schedule_at_fixed_rate(ticker(), 1s, 1s);
  std::vector<Job> drained = pool_.shutdown_now();
  ASSERT_EQ(drained.size(), 1U);
  auto other = scheduled_thread_pool(1);
  hold_.occupy(other);
  other.execute(std::move(drained.front()));
  clock_.advance(3s);  // it starts late, which for a series means missed runs
  hold_.release();
  EXPECT_THROW(series.get(), Cancelled);
  EXPECT_THAT(seconds_.take(), ElementsAre(3));
}

TEST_F(ScheduledTest, AnIdleWorkerWaitsForTheNextTaskWhileAnotherRuns) {
  auto pool = scheduled_thread_pool(2);
  pool.schedule(hold_.task(), 1s);
  auto second = pool.schedule([] { return 2; }, 2s);
  clock_.advance(1s);
  hold_.await(1);
  clock_.wait_for_timers(1);
  EXPECT_EQ(clock_.armed_timers(), 1U);
  clock_.advance(1s);
  EXPECT_EQ(second.get(), 2);
  hold_.release();
}

TEST_F(ScheduledTest, NonsenseIsRefused) {
  EXPECT_THROW(pool_.schedule_at_fixed_rate([] {}, 0s, 0s), std::invalid_argument);
  EXPECT_THROW(pool_.schedule_with_fixed_delay([] {}, 0s, -1s), std::invalid_argument);
  EXPECT_THAT(thrown<std::invalid_argument>([] { static_cast<void>(scheduled_thread_pool(0)); }), HasSubstr("threads"));
}

}  // namespace
}  // namespace bobbin::test
