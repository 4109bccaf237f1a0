#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class CancellationTest : public FailsOnUncaught<> {
 protected:
  Promise<int> promise_;
  Sleeper sleeper_;
  Hold hold_;
  Journal<std::string> seen_;
  ManualClock clock_;
  VirtualThreadExecutor threads_;
};

TEST_F(CancellationTest, SkipsEveryStageButWhenCompleteAndReachesTheTask) {
  auto pool = fixed_thread_pool(1);
  const auto skipped = [](const auto&...) {
    ADD_FAILURE();
    return 0;
  };
  auto last = sleeper_.start_on(pool)
                  .then_apply(skipped)
                  .exceptionally(skipped)
                  .when_complete([&](const Result<int>& result) { seen_.add(text_of(result.error())); })
                  .handle(skipped)
                  .then_apply_async(skipped, pool)
                  .then_combine(promise_.get_future(), skipped)
                  .or_timeout(1h);
  last.cancel_and_wait();
  EXPECT_TRUE(sleeper_.unwound.is_open());
  EXPECT_TRUE(promise_.stop_token().stop_requested());
  EXPECT_THAT(seen_.take(), ElementsAre("cancelled"));
  EXPECT_EQ(clock_.armed_timers(), 0U);
}

TEST_F(CancellationTest, AnAsyncWhenCompleteStillRunsOnceOnItsExecutor) {
  ManualExecutor manual;
  const auto note = [&](const Result<int>& result) { seen_.add(text_of(result.error())); };
  promise_.get_future().when_complete_async(note, manual.executor).cancel();
  completed_future(1).when_complete_async(note, manual.executor).cancel();
  EXPECT_THAT(seen_.take(), IsEmpty());
  manual.run_all();
  EXPECT_THAT(seen_.take(), ElementsAre("cancelled", "none"));
}

TEST_F(CancellationTest, ATaskDoesNotWaitForItselfEvenUnderAShield) {
  Future<void> own;
  own = threads_.submit([&] {
    hold_.task()();
    const StopShield shield;
    own.cancel_and_wait();
  });
  hold_.release();
  threads_.close();
  EXPECT_EQ(own.state(), kCancelled);
}

TEST_F(CancellationTest, ReachesARunningStage) {
  auto stage = promise_.get_future().then_apply([&](int) { return sleeper_.task()(); });
  auto completer = threads_.submit([&] {
    promise_.complete(1);
    return this_thread::stop_requested();
  });
  sleeper_.begun.wait();
  stage.cancel_and_wait();
  EXPECT_TRUE(sleeper_.unwound.is_open());
  EXPECT_FALSE(completer.get());
}

TEST_F(CancellationTest, ReachesAnInnerFutureEvenOneThatIsReturnedLater) {
  auto composed = completed_future().then_compose([&] { return sleeper_.start_on(threads_); });
  composed.cancel_and_wait();
  EXPECT_TRUE(sleeper_.unwound.is_open());

  const auto slow = [&] {
    hold_.task()();
    return promise_.get_future();
  };
  composed = completed_future().then_compose_async(slow, threads_);
  hold_.await(1);
  composed.cancel();
  hold_.release();
  composed.cancel_and_wait();
  EXPECT_TRUE(promise_.stop_token().stop_requested());
}

TEST_F(CancellationTest, ATimeoutUnwindsAParkedReadButNotASharedOne) {
  auto listener = TcpListener::bind("127.0.0.1", 0);
  const auto read_byte = [&] {
    TcpStream stream = TcpStream::connect("127.0.0.1", listener.port());
    std::array<char, 1> byte{};
    return stream.read(byte);
  };
  const auto shared = threads_.submit(read_byte).share();
  TcpStream shared_peer = listener.accept();
  auto own = threads_.submit(read_byte);
  TcpStream own_peer = listener.accept();
  auto both = all_of(shared.future(), std::move(own)).or_timeout(2s);
  clock_.advance(2s);
  EXPECT_THROW(both.get(), Timeout);
  std::array<char, 1> byte{};
  EXPECT_EQ(own_peer.read(byte), 0U);
  shared_peer.write_all("x");
  EXPECT_EQ(shared.get(), 1U);
}

TEST_F(CancellationTest, TheShortestTimeoutWinsAndCountsFromItsCall) {
  auto future = promise_.get_future().complete_on_timeout(1, 5s);
  clock_.advance(2s);
  future = std::move(future).complete_on_timeout(2, 2s).or_timeout(1h);
  clock_.advance(1s);
  EXPECT_EQ(future.state(), kPending);
  clock_.advance(1s);
  EXPECT_EQ(future.get(), 2);
  EXPECT_TRUE(promise_.stop_token().stop_requested());
  EXPECT_EQ(completed_future(3).or_timeout(0s).get(), 3);
  EXPECT_EQ(clock_.armed_timers(), 0U);
  delayed_future(1h).complete_on_timeout(0s).get();
}

TEST_F(CancellationTest, AMillionTimeoutsLeaveNoTimerAndNoCapture) {
  const auto capture = std::make_shared<int>();
  for (std::size_t round = 0; round < scaled(1'000'000); ++round) {
    const Promise<void> promise;
    auto future = promise.get_future().then_apply([capture] {}).or_timeout(1h).handle([](const auto&) {});
    if (round % 3 == 0) promise.complete();
    if (round % 3 == 1) promise.complete_exceptionally(boom());
    future.cancel();
  }
  EXPECT_EQ(clock_.armed_timers(), 0U);
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(CancellationTest, ADelayedExecutorWaitsAndSettlesWhatItCannotHandOn) {
  auto late = supply_async(this_thread::is_virtual, delayed_executor(2s, threads_));
  auto refused = supply_async([] {}, delayed_executor(2s, refusing_executor()));
  supply_async([] { ADD_FAILURE(); }, delayed_executor(1h)).cancel();
  EXPECT_EQ(clock_.armed_timers(), 2U);
  clock_.advance(1s);
  EXPECT_EQ(late.state(), kPending);
  clock_.advance(1s);
  EXPECT_TRUE(late.get());
  EXPECT_THROW(refused.get(), Rejected);
}

TEST(TimeoutStagesTest, ASlowOneDelaysNoOtherTimeout) {
  Hold hold;
  Future<void> slow;
  {
    const ManualClock clock;  // holds the timer back until the stage is attached
    slow = delayed_future(1h).complete_on_timeout(1ms).then_apply(hold.task());
  }
  hold.await(1);
  EXPECT_THROW(delayed_future(1h).or_timeout(1ms).get(), Timeout);
  hold.release();
  slow.get();
}

class RetryTest : public CancellationTest {
 protected:
  auto succeeding_at(std::size_t attempt) {
    return [this, attempt] {
      times_.push_back((now() - start_) / 1ms);
      if (times_.size() == 1) throw Boom("thrown");
      return times_.size() == attempt ? completed_future(7) : failed_future<int>(boom(std::to_string(times_.size())));
    };
  }

  Deadline start_ = now();
  std::vector<long> times_;
};

TEST_F(RetryTest, BacksOffUpToTheLongestDelay) {
  auto result = retry(succeeding_at(5), {.max_attempts = 9, .initial_delay = 1s, .max_delay = 5s, .jitter = 0});
  clock_.advance(1h);
  EXPECT_EQ(result.get(), 7);
  EXPECT_THAT(times_, ElementsAre(0, 1000, 3000, 7000, 12000));
}

TEST_F(RetryTest, LaterAttemptsAndDelayedTasksKeepTheScopedValues) {
  const ScopedValue<std::string> request;
  const auto note = [&] {
    seen_.add(request.get());
    throw Boom();
  };
  auto result = request.where("mine", [&] {
    return retry([&] { return supply_async(note, delayed_executor(1s, Executor([](Job job) { job(); }))); });
  });
  clock_.advance(1h);
  EXPECT_THROW(result.get(), Boom);
  EXPECT_THAT(seen_.take(), ElementsAre("mine", "mine", "mine"));
}

TEST_F(RetryTest, JitterShortensEachPauseByADifferentShare) {
  auto result = retry(succeeding_at(0), {.max_attempts = 30, .initial_delay = 1s, .multiplier = 1});
  clock_.advance(1h);
  EXPECT_EQ(error_of(result), "30");
  std::vector<long> pauses;
  for (std::size_t i = 1; i < times_.size(); ++i) pauses.push_back(times_[i] - times_[i - 1]);
  EXPECT_THAT(pauses, testing::Each(AllOf(testing::Ge(499), testing::Le(1001))));
  EXPECT_GT(std::ranges::max(pauses) - std::ranges::min(pauses), 100);
}

TEST_F(RetryTest, EndsOnAFailureNotWorthRetryingOrOnCancellation) {
  EXPECT_EQ(error_of(retry(succeeding_at(0), {.retry_if = [](const auto&) { return false; }})), "thrown");
  EXPECT_EQ(retry([]() -> Future<int> { throw Cancelled(); }).state(), kCancelled);
  retry(succeeding_at(0)).cancel();
  retry([&] { return promise_.get_future(); }).cancel();
  EXPECT_TRUE(promise_.stop_token().stop_requested());
  EXPECT_EQ(clock_.armed_timers(), 0U);
  EXPECT_THAT(thrown<std::invalid_argument>([&] { retry(succeeding_at(0), {.jitter = 2}); }), HasSubstr("jitter"));
}

}  // namespace
}  // namespace bobbin::test
