#include <thread>

#include "support/tasks.hpp"
#include "support/thread_kinds.hpp"

namespace bobbin::test {
namespace {

class FutureTest : public FailsOnUncaught<> {
 protected:
  Promise<int> promise_;
  Future<int> future_ = promise_.get_future();
};

TEST_F(FutureTest, TheFirstOutcomeIsFinal) {
  EXPECT_EQ(future_.state(), kPending);
  EXPECT_TRUE(promise_.complete(1));
  EXPECT_FALSE(promise_.complete(2));
  EXPECT_FALSE(promise_.complete_exceptionally(boom()));
  EXPECT_FALSE(future_.cancel());
  EXPECT_FALSE(promise_.stop_token().stop_requested());
  EXPECT_EQ(future_.state(), kSucceeded);
  EXPECT_EQ(future_.get() + future_.join(), 2);
}

TEST_F(FutureTest, AFailureIsTheOriginalExceptionEveryTime) {
  promise_.complete_exceptionally(boom());
  EXPECT_EQ(future_.state(), kFailed);
  EXPECT_THROW(future_.get(), Boom);
  EXPECT_THROW(future_.join(), Boom);
  EXPECT_THROW(failed_future<void>(boom()).get_for(0s), Boom);
  EXPECT_EQ(failed_future<int>(std::make_exception_ptr(Cancelled())).state(), kCancelled);
}

TEST_F(FutureTest, CancellingFiresThePromisesToken) {
  bool has_fired = false;
  const std::stop_callback listener(promise_.stop_token(), [&] { has_fired = true; });
  EXPECT_TRUE(future_.cancel());
  EXPECT_TRUE(has_fired);
  EXPECT_FALSE(promise_.complete(1));
  EXPECT_THROW(future_.get(), Cancelled);
}

TEST_F(FutureTest, ADestroyedPromiseBreaksItsFuture) {
  promise_ = {};
  EXPECT_THROW(future_.get(), BrokenPromise);
  future_ = {};
}

TEST_F(FutureTest, OnlyAFailureThatNobodyReadsIsReportedAndOnce) {
  failed_future<int>(boom("unread")).then_apply([](int) {}).or_timeout(1h);
  failed_future<int>(boom("observed")).when_complete([](const auto&) {});
  failed_future<int>(boom("handled")).exceptionally([](const auto&) { return 0; });
  future_.cancel();
  EXPECT_THAT(uncaught_.take(), ElementsAre("unread"));
}

TEST_F(FutureTest, MisuseIsALogicError) {
  EXPECT_THROW(static_cast<void>(promise_.get_future()), std::logic_error);
  EXPECT_THROW(promise_.complete_exceptionally(nullptr), std::invalid_argument);
  EXPECT_THROW(Future<int>().get(), std::logic_error);
  EXPECT_THROW(Future<int>().then_apply([](int) {}), std::logic_error);
  auto text = completed_future(std::string("once"));
  EXPECT_EQ(text.get(), "once");
  EXPECT_THROW(text.get(), std::logic_error);
  promise_.complete(0);
}

TEST_F(FutureTest, RacingCompletersHaveOneWinner) {
  promise_.complete(0);
  for (int round = 0; round < 300; ++round) {
    const Promise<int> promise;
    auto future = promise.get_future();
    std::atomic<int> winners = 0;
    {
      const std::jthread completer([&] { winners += promise.complete(1) ? 1 : 0; });
      const std::jthread canceller([&] { winners += future.cancel() ? 10 : 0; });
    }
    ASSERT_EQ(winners, future.state() == kSucceeded ? 1 : 10);
  }
}

class FutureWaitTest : public OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(FutureWaitTest);

TEST_P(FutureWaitTest, ATimeoutOrAStoppedWaitLeavesTheTaskAloneAndJoinIgnoresTheStop) {
  const Promise<int> promise;
  auto future = promise.get_future();
  AnyThread waiter = start([&] {
    EXPECT_FALSE(future.wait_for(1ms));
    EXPECT_THROW(future.get_for(1ms), Timeout);
    while_stopped([&] {
      EXPECT_THROW(future.wait(), Cancelled);
      EXPECT_EQ(future.state(), kPending);
      AnyThread completer = start([&] { promise.complete(5); });
      EXPECT_EQ(future.join(), 5);
      EXPECT_EQ(future.get(), 5);
      EXPECT_TRUE(this_thread::stop_requested());
    });
  });
  waiter.join();
}

TEST_P(FutureWaitTest, EveryWaiterWakes) {
  const Promise<std::string> promise;
  const auto shared = promise.get_future().share();
  std::vector<AnyThread> waiters(4);
  for (AnyThread& waiter : waiters) waiter = start([&] { EXPECT_EQ(shared.get(), "all"); });
  EXPECT_TRUE(eventually_queued(&node_of(shared), 4));
  run([&] { promise.complete("all"); });
  for (AnyThread& waiter : waiters) waiter.join();
}

}  // namespace
}  // namespace bobbin::test
