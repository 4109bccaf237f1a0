#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class CombinatorTest : public FailsOnUncaught<> {
 protected:
  std::vector<Future<int>> futures() {
    std::vector<Future<int>> all;
    all.reserve(promises_.size());
    for (const Promise<int>& promise : promises_) all.push_back(promise.get_future());
    return all;
  }

  bool is_cancelled(std::size_t index) const { return promises_[index].stop_token().stop_requested(); }

  std::array<Promise<int>, 3> promises_;
};

TEST_F(CombinatorTest, AllOfGivesTheValuesInTheOrderOfItsInputs) {
  auto all = all_of(futures());
  for (const int index : {2, 0, 1}) {
    EXPECT_EQ(all.state(), kPending);
    promises_[index].complete(index);
  }
  EXPECT_THAT(all.get(), ElementsAre(0, 1, 2));
  EXPECT_THAT(all_of(std::vector<Future<int>>()).get(), IsEmpty());
  EXPECT_EQ(all_of(std::vector<Future<void>>()).state(), kSucceeded);

  const auto [number, nothing, owned] =
      all_of(completed_future(1), completed_future(), completed_future(std::make_unique<int>(2))).get();
  EXPECT_EQ(number + *owned, 3);
  EXPECT_EQ(nothing, std::monostate());
}

TEST_F(CombinatorTest, AllOfFailsWithTheEarliestFailureAfterCancellingTheRest) {
  auto all = all_of(futures()).when_complete([&](const auto&) { EXPECT_TRUE(is_cancelled(0)); });
  promises_[1].complete(1);
  promises_[2].complete_exceptionally(boom());
  EXPECT_THROW(all.get(), Boom);
}

TEST_F(CombinatorTest, AllSettledWaitsAndKeepsEveryOutcome) {
  auto all = all_settled(futures());
  promises_[0].complete_exceptionally(boom());
  promises_[1].complete_exceptionally(std::make_exception_ptr(Cancelled()));
  EXPECT_TRUE(promises_[2].complete(2));
  const std::vector<Result<int>> results = all.get();
  EXPECT_THROW(results[0].value(), Boom);
  EXPECT_EQ(text_of(results[1].error()), "cancelled");
  EXPECT_EQ(results[2].value(), 2);
  const auto [good, bad] = all_settled(completed_future(), failed_future<int>(boom())).get();
  EXPECT_TRUE(good.has_value());
  EXPECT_FALSE(bad.has_value());
}

TEST_F(CombinatorTest, AnyOfTakesTheFirstOutcomeEvenAFailure) {
  auto any = any_of(futures());
  promises_[1].complete_exceptionally(boom());
  EXPECT_THROW(any.get(), Boom);
  EXPECT_TRUE(is_cancelled(0) && is_cancelled(2));
  EXPECT_EQ(any_of(completed_future(1), completed_future(2)).get(), 1);
  EXPECT_THROW(any_of(std::vector<Future<int>>()), std::invalid_argument);
  EXPECT_THROW(first_success(std::vector<Future<int>>()), std::invalid_argument);
}

TEST_F(CombinatorTest, DifferentTypesGiveAVariant) {
  const Promise<void> never;
  const std::variant<int, std::monostate, std::string> winner =
      any_of(promises_[0].get_future(), never.get_future(), completed_future(std::string("text"))).get();
  EXPECT_EQ(std::get<2>(winner), "text");
  EXPECT_TRUE(is_cancelled(0) && never.stop_token().stop_requested());
  EXPECT_EQ(first_success(failed_future<int>(boom()), completed_future()).get().index(), 1U);
}

TEST_F(CombinatorTest, FirstSuccessIgnoresFailures) {
  auto first = first_success(futures());
  promises_[0].complete_exceptionally(boom());
  promises_[2].complete(2);
  EXPECT_EQ(first.get(), 2);
  EXPECT_TRUE(is_cancelled(1));
}

TEST_F(CombinatorTest, FirstSuccessOfNoneGivesTheLastFailureRatherThanACancellation) {
  EXPECT_EQ(error_of(first_success(failed_future<int>(boom("a")), failed_future<int>(boom("b")))), "b");
  const auto cancelled = std::make_exception_ptr(Cancelled());
  EXPECT_EQ(error_of(first_success(failed_future<int>(boom("a")), failed_future<int>(cancelled))), "a");
}

TEST_F(CombinatorTest, ALoserLeavesNoCallbackOrTimer) {
  ManualClock clock;
  const auto capture = std::make_shared<int>();
  const auto long_lived = promises_[0].get_future().share();
  auto loser = long_lived.then_apply([capture](int n) { return n; }).or_timeout(1h);
  auto race = any_of(std::move(loser), promises_[1].get_future());
  EXPECT_EQ(clock.armed_timers(), 1U);
  promises_[1].complete(1);
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(clock.armed_timers(), 0U);
  EXPECT_TRUE(promises_[0].complete(0));
}

TEST_F(CombinatorTest, ASharedFutureServesEachConsumerOnceBeforeAndAfter) {
  const Promise<std::unique_ptr<int>> promise;
  const auto shared = promise.get_future().share();
  const auto read = [](const std::unique_ptr<int>& n) { return *n; };
  auto first = shared.then_apply(read);
  auto second = shared.handle([&](const auto& result) { return read(result.value()) + first.get(); });
  auto both = shared.then_combine(completed_future(1), [](const auto& n, int m) { return *n + m; });
  promise.complete(std::make_unique<int>(3));
  EXPECT_EQ(second.get() + both.get() + shared.then_apply_async(read).get(), 13);
  EXPECT_EQ(&shared.get(), &SharedFuture(shared).join());
  completed_future().then_compose([] { return completed_future().share(); }).future().get();
}

TEST_F(CombinatorTest, ASharedFailureReachesEveryConsumer) {
  const auto shared = promises_[0].get_future().share();
  auto copy = shared.future();
  auto recovered = shared.exceptionally([](const auto&) { return 1; });
  promises_[0].complete_exceptionally(boom());
  EXPECT_THROW(copy.get(), Boom);
  EXPECT_THROW(shared.get(), Boom);
  EXPECT_EQ(recovered.get(), 1);
}

TEST_F(CombinatorTest, CancellingStopsAtASharedFutureWithAHandleOrAnotherConsumer) {
  auto shared = promises_[0].get_future().share();
  shared.future().cancel_and_wait();
  EXPECT_THROW(shared.or_timeout(0s).get(), Timeout);
  auto first = shared.future();
  auto second = shared.future();
  shared = {};
  first.cancel();
  EXPECT_FALSE(is_cancelled(0));
  second.cancel();
  EXPECT_TRUE(is_cancelled(0));

  shared = promises_[1].get_future().share();
  first = shared.future();
  shared.cancel();
  EXPECT_EQ(first.state(), kCancelled);
}

}  // namespace
}  // namespace bobbin::test
