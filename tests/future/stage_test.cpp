#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class StageTest : public FailsOnUncaught<> {
 protected:
  static Future<int> failed(const char* what = "boom") { return failed_future<int>(boom(what)); }
  static int unexpected(int /*value*/) {
    ADD_FAILURE();
    return 0;
  }
  static std::string outcome(const Result<int>& result) {
    return result.has_value() ? std::to_string(result.value()) : text_of(result.error());
  }

  Promise<int> promise_;
  ManualExecutor manual_;
  Journal<std::string> seen_;
};

TEST_F(StageTest, ApplyTakesAndGivesVoidAndMoveOnlyValues) {
  auto last = promise_.get_future()
                  .then_apply([](int n) { return std::make_unique<int>(n + 1); })
                  .then_apply([&, own = std::make_unique<int>(1)](std::unique_ptr<int> n) {
                    seen_.add(std::to_string(*n + *own));
                  })
                  .then_apply([] { return std::make_unique<int>(4); })
                  .exceptionally([](const auto&) { return std::unique_ptr<int>(); })
                  .when_complete([](const auto&) {})
                  .complete_on_timeout(std::make_unique<int>(0), 1h);
  promise_.complete(1);
  EXPECT_EQ(*last.get(), 4);
  EXPECT_THAT(seen_.take(), ElementsAre("3"));
}

TEST_F(StageTest, AValueLivesUntilTheNextIsMadeOrForAsLongAsThatMayReferToIt) {
  using Owner = std::shared_ptr<int>;
  const auto counted = std::make_shared<int>(5);
  const auto inside = [](const Owner& owner) -> int& { return *owner; };
  const auto count_owners = [&](auto&&) { return counted.use_count(); };
  std::array<Promise<Owner>, 2> promises;
  auto references = promises[0].get_future().then_apply(inside).then_apply([](int& n) -> int& { return n; });
  std::exchange(promises[0], {}).complete(counted);
  auto async = completed_future(counted).then_apply_async(inside, manual_.executor);
  manual_.run_all();
  EXPECT_EQ(counted.use_count(), 3);
  EXPECT_EQ(&references.get(), &async.get());
  references = {};
  async = {};

  const auto copy = [](const Owner& owner) { return owner; };
  auto later = promises[1].get_future().then_apply(copy).then_apply(copy).then_apply(inside).then_apply(count_owners);
  later = std::move(later).then_apply([&](long during) { return (during * 10) + counted.use_count(); });
  promises[1].complete(counted);
  EXPECT_EQ(later.get(), 21);
}

TEST_F(StageTest, StagesOfAnySizeRunInOrderAndFreeTheirCapturesHoweverTheyEnd) {
  struct alignas(64) Wide {
    int digit = 3;
  };
  const auto capture = std::make_shared<int>(1);
  const auto attach = [&](Future<int> source, int rounds) {
    for (int round = 0; round < rounds; ++round) {
      const auto small = [capture](int n) { return ((n * 4) + *capture) % 9973; };
      const auto large = [capture, digits = std::array<int, 40>{2}](int n) { return ((n * 4) + digits[0]) % 9973; };
      const auto wide = [capture, own = Wide()](int n) { return ((n * 4) + own.digit) % 9973; };
      source = std::move(source).then_apply(small).then_apply(large).then_apply(small).then_apply(large);
      source = std::move(source).then_apply(wide).then_apply([](int n) { return n + 1; });
    }
    return source;
  };
  int expected = 0;
  for (int round = 0; round < 5; ++round) {
    for (const int digit : {1, 2, 1, 2, 3}) expected = ((expected * 4) + digit) % 9973;
    ++expected;
  }
  auto pending = attach(promise_.get_future(), 5);
  promise_.complete(0);
  auto settled = attach(completed_future(0), 5);
  const Promise<int> unused;
  attach(unused.get_future(), 5).cancel();
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pending.get(), expected);
  EXPECT_EQ(settled.get(), expected);
}

TEST_F(StageTest, AStageThatIsCancelledByTheOneBeforeIsSkipped) {
  Future<int> last;
  const auto capture = std::make_shared<int>();
  last = promise_.get_future().then_apply([&](int) { last.cancel(); }).then_apply([capture] { return unexpected(0); });
  promise_.complete(1);
  EXPECT_EQ(last.state(), kCancelled);
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(StageTest, AttachingRacesWithCompletion) {
  auto completer = single_thread_executor();
  for (std::size_t round = 0; round < 300 + scaled(5000); ++round) {
    Promise<std::string> promise;
    auto text = promise.get_future();
    completer.execute([own = std::move(promise)] { own.complete(); });
    for (int i = 0; i < 30; ++i)
      text = std::move(text).then_apply([](const std::string& so_far) { return so_far + "x"; });
    ASSERT_EQ(text.get().size(), 30U);
  }
}

TEST_F(StageTest, AFailureSkipsToTheFirstHandlerUnwrapped) {
  auto last = completed_future(1)
                  .then_apply([](int) -> int { throw Boom("mine"); })
                  .then_apply(unexpected)
                  .then_compose([](int n) { return completed_future(unexpected(n)); })
                  .handle(outcome);
  EXPECT_EQ(last.get(), "mine");
  EXPECT_EQ(completed_future(1).handle(outcome).get(), "1");
  EXPECT_EQ(error_of(failed().handle([](const Result<int>&) { throw Boom("handler"); })), "handler");
}

TEST_F(StageTest, ComposeFollowsTheReturnedFuture) {
  auto composed = completed_future(1).then_compose([&](int) { return promise_.get_future(); });
  EXPECT_EQ(composed.state(), kPending);
  promise_.complete(2);
  EXPECT_EQ(composed.get(), 2);
  EXPECT_EQ(error_of(completed_future().then_compose([] { return failed(); })), "boom");
  EXPECT_THROW(completed_future().then_compose([] { return Future<int>(); }).get(), std::invalid_argument);
}

TEST_F(StageTest, ExceptionallyReplacesFailuresAndUpstreamCancellationOnly) {
  const auto length = [](const std::exception_ptr& error) { return static_cast<int>(text_of(error).size()); };
  const auto later = [&](const std::exception_ptr& error) { return completed_future(length(error)); };
  EXPECT_EQ(completed_future(1).exceptionally(length).exceptionally_compose(later).get(), 1);
  EXPECT_EQ(failed().exceptionally(length).get(), 4);
  EXPECT_EQ(failed().exceptionally_compose(later).get(), 4);
  auto cancelled = promise_.get_future();
  cancelled.cancel();
  cancelled = std::move(cancelled).then_apply(unexpected);
  EXPECT_EQ(cancelled.state(), kCancelled);
  EXPECT_EQ(std::move(cancelled).exceptionally(length).get(), 9);
  failed_future<void>(boom()).exceptionally([](const auto&) {}).get();
}

TEST_F(StageTest, WhenCompletePassesTheOutcomeOnAndItsErrorReplacesOnlyASuccess) {
  const auto note = [&](const Result<int>& result) { seen_.add(outcome(result)); };
  const auto fail = [](const Result<int>&) { throw Boom("action"); };
  EXPECT_EQ(completed_future(1).when_complete(note).get(), 1);
  EXPECT_EQ(error_of(failed().when_complete(note)), "boom");
  EXPECT_THAT(seen_.take(), ElementsAre("1", "boom"));
  EXPECT_EQ(error_of(completed_future(1).when_complete(fail)), "action");
  EXPECT_EQ(error_of(failed().when_complete(fail)), "boom");
  EXPECT_THAT(uncaught_.take(), ElementsAre("action"));
}

TEST_F(StageTest, CombineLeavesOutVoidsAndFailsFast) {
  EXPECT_EQ(completed_future(5).then_combine(completed_future(2), std::minus()).get(), 3);
  EXPECT_EQ(completed_future().then_combine(completed_future(2), std::negate()).get(), -2);
  EXPECT_EQ(*completed_future(std::make_unique<int>(1))
                 .then_combine(completed_future(), [](std::unique_ptr<int> n) { return n; })
                 .get(),
            1);
  completed_future().then_combine(completed_future(), [] {}).get();
  EXPECT_EQ(error_of(promise_.get_future().then_combine(failed(), std::plus())), "boom");
  EXPECT_TRUE(promise_.stop_token().stop_requested());
  EXPECT_EQ(error_of(failed("receiver").then_combine(failed("other"), std::plus())), "receiver");
  EXPECT_THAT(uncaught_.take(), ElementsAre("other"));
}

TEST_F(StageTest, AStageRunsOnWhoeverCompletesOrElseAttaches) {
  const auto runner = [](auto...) { return this_thread::id(); };
  EXPECT_EQ(completed_future().then_apply(runner).get(), this_thread::id());
  auto early = promise_.get_future().then_apply(runner);
  auto completer = start_virtual_thread([&] {
    promise_.complete(0);
    EXPECT_EQ(early.state(), kSucceeded);
  });
  completer.join();
  EXPECT_EQ(early.get(), completer.id());
}

TEST_F(StageTest, EveryAsyncFormWaitsForItsExecutor) {
  const Executor& on = manual_.executor;
  auto last = completed_future(1)
                  .then_apply_async([](int n) { return n + 1; }, on)
                  .then_compose_async([](int n) { return completed_future(n * 2); }, on)
                  .then_combine_async(
                      completed_future(3), [](int, int) -> int { throw Boom(); }, on)
                  .exceptionally_compose_async([](const auto&) { return failed(); }, on)
                  .exceptionally_async([](const auto&) { return 5; }, on)
                  .when_complete_async([](const auto&) {}, on)
                  .handle_async(outcome, on)
                  .then_apply([](const std::string& text) { return text + "!"; });
  for (int stage = 0; stage < 7; ++stage) {
    ASSERT_EQ(manual_.jobs.size(), 1U);
    manual_.jobs.front()();
    manual_.jobs.pop_front();
  }
  EXPECT_THAT(manual_.jobs, IsEmpty());
  EXPECT_EQ(last.get(), "5!");
}

TEST_F(StageTest, TheDefaultExecutorIsTheCommonPoolAndAFailedSourceNeedsNone) {
  EXPECT_THAT(completed_future().then_apply_async(this_thread::name).get(), HasSubstr("common"));
  EXPECT_THAT(supply_async(this_thread::name).get(), HasSubstr("common"));
  EXPECT_EQ(error_of(failed().then_apply_async(unexpected, refusing_executor())), "boom");
}

TEST_F(StageTest, ARefusalReachesTheSupplierOrFailsTheStageAndADropCancels) {
  EXPECT_THROW(supply_async([] {}, refusing_executor()), Rejected);
  auto stage = promise_.get_future().then_apply_async(unexpected, refusing_executor());
  EXPECT_TRUE(promise_.complete(1));
  EXPECT_THROW(stage.get(), Rejected);

  auto dropped = completed_future(1).when_complete_async([&](const auto&) { seen_.add("ran"); }, manual_.executor);
  manual_.jobs.clear();
  EXPECT_EQ(dropped.state(), kCancelled);
  EXPECT_THAT(seen_.take(), ElementsAre("ran"));
  EXPECT_THROW(Executor(std::function<void(Job)>()), std::invalid_argument);
}

TEST_F(StageTest, StagesHaveTheScopedValuesOfWhoeverAttachedThem) {
  const ScopedValue<int> request;
  auto first = fixed_thread_pool(1);
  auto second = fixed_thread_pool(1);
  const auto add = [&](int sum) { return (sum * 10) + request.get(); };
  const auto attach = [&](Future<int> source) {
    source = request.where(1, [&] { return std::move(source).then_apply_async(add, first).then_apply(add); });
    return request.where(2, [&] { return std::move(source).then_apply(add).then_apply_async(add, second); });
  };
  auto before = attach(promise_.get_future());
  request.where(9, [&] { promise_.complete(0); });
  EXPECT_EQ(before.get(), 1122);
  EXPECT_EQ(attach(completed_future(0)).get(), 1122);
  for (ThreadPool* pool : {&first, &second}) EXPECT_FALSE(pool->submit([&] { return request.is_bound(); }).get());
}

TEST_F(StageTest, AScopedValueNestsIsRestoredAndOutlivesItsCallOnlyForTasksThatInheritIt) {
  const ScopedValue<std::shared_ptr<int>> request;
  EXPECT_THROW(static_cast<void>(request.get()), Error);
  const auto value = std::make_shared<int>(1);
  request.where(value, [&] {
    EXPECT_THROW(request.where(nullptr, [&] { throw Boom(request.get() ? "outer" : "inner"); }), Boom);
    EXPECT_EQ(request.get(), value);
    start_virtual_thread([&] { EXPECT_FALSE(request.is_bound()); }).join();
    manual_.executor.execute([&] { EXPECT_EQ(*request.get(), 1); });
  });
  EXPECT_FALSE(request.is_bound());
  EXPECT_EQ(value.use_count(), 2);
  manual_.run_all();
  EXPECT_EQ(value.use_count(), 1);
}

}  // namespace
}  // namespace bobbin::test
