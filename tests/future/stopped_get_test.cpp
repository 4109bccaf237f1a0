#include "support/tasks.hpp"
#include "support/thread_kinds.hpp"

namespace bobbin::test {
namespace {

class StoppedGetTest : public FailsOnUncaught<OnEveryThreadKind> {
 protected:
  /// Has a thread call `wait`, stops that thread, and expects Cancelled.
  void stop_in(const std::function<void()>& wait) {
    AnyThread waiter = start([&] { EXPECT_THROW(wait(), Cancelled); });
    waiter.request_stop();
    waiter.join();
  }

  Sleeper sleeper_;
  ThreadPool pool_ = fixed_thread_pool(2);
};
BOBBIN_ON_EVERY_THREAD_KIND(StoppedGetTest);

TEST_P(StoppedGetTest, ReturnsOnlyOnceTheWorkHasFinishedWithWhatItBorrowed) {
  for (const bool is_chained : {false, true}) {
    Gate begun;
    Gate stopped;
    Gate may_finish;
    std::atomic<bool> has_returned = false;
    AnyThread waiter = start([&] {
      int reply = 0;
      Future<void> work = pool_.submit([&] {
        begun.open();
        EXPECT_THROW(sleep_until_stopped(), Cancelled);
        stopped.open();
        may_finish.wait();
        EXPECT_FALSE(has_returned);
        reply = 1;
      });
      if (is_chained) work = std::move(work).then_apply([] { ADD_FAILURE(); }).or_timeout(1h);
      EXPECT_THROW(work.get(), Cancelled);
      has_returned = true;
      EXPECT_EQ(reply, 1);
    });
    begun.wait();
    waiter.request_stop();
    stopped.wait();
    may_finish.open();
  }
}

TEST_P(StoppedGetTest, EndsARetry) {
  ManualClock clock;
  std::atomic<int> attempts = 0;
  Future<void> charged = retry([&] { return ++attempts, failed_future<void>(boom()); });
  stop_in([&] { charged.get(); });
  EXPECT_EQ(clock.armed_timers(), 0U);
  EXPECT_EQ(attempts, 1);
}

TEST_P(StoppedGetTest, TheOtherWaitsLeaveTheTaskAlone) {
  Future<int> task = sleeper_.start_on(pool_);
  stop_in([&] { task.wait(); });
  stop_in([&] { task.wait_for(1h); });
  stop_in([&] { task.get_for(1h); });
  stop_in([&] { task.get_until(kNever); });
  EXPECT_EQ(task.state(), kPending);

  const SharedFuture<int> shared = std::move(task).share();
  stop_in([&] { shared.get(); });
  stop_in([&] { shared.future().get(); });
  EXPECT_EQ(shared.state(), kPending);
  shared.cancel_and_wait();
}

TEST_P(StoppedGetTest, AResultThatWinsTheRaceIsNotLost) {
  for (int round = 0; round < 300; ++round) {
    const Promise<int> promise;
    Future<int> future = promise.get_future();
    std::optional<int> got;
    AnyThread waiter = start([&] { got = future.get(); });
    waiter.request_stop();
    const bool was_taken = promise.complete(round);
    waiter.join();
    ASSERT_EQ(got, was_taken ? std::optional(round) : std::nullopt);
  }
}

}  // namespace
}  // namespace bobbin::test
