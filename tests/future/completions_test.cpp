#include <optional>

#include "support/tasks.hpp"
#include "support/thread_kinds.hpp"

namespace bobbin::test {
namespace {

class CompletionsTest : public FailsOnUncaught<OnEveryThreadKind> {
 protected:
  Promise<int> add_promise() {
    Promise<int> promise;
    completions_->add(promise.get_future());
    return promise;
  }

  std::optional<Completions<int>> completions_{std::in_place};
};
BOBBIN_ON_EVERY_THREAD_KIND(CompletionsTest);

TEST_P(CompletionsTest, GivesEachOutcomeInTheOrderOfSettlingAndThenNothing) {
  Promise<int> slow = add_promise();
  Promise<int> failing = add_promise();
  Promise<int> quick = add_promise();
  EXPECT_FALSE(completions_->try_take());
  quick.complete(1);
  failing.complete_exceptionally(boom());
  completions_->add(completed_future(2).then_apply([](int number) { return number + 1; }));
  EXPECT_EQ(completions_->size(), 4);
  AnyThread taker = start([&] {
    EXPECT_EQ((*completions_->take()).then_apply([](int number) { return -number; }).get(), -1);
    EXPECT_EQ(error_of(*completions_->take()), "boom");
    EXPECT_EQ(completions_->take()->get(), 3);
    EXPECT_EQ(completions_->take()->state(), kSucceeded);
    EXPECT_FALSE(completions_->take());
  });
  slow.complete(4);
  taker.join();
}

TEST_P(CompletionsTest, ATimeoutOrAStopTakesNothing) {
  ManualClock clock;
  Promise<int> promise = add_promise();
  AnyThread taker = start([&] {
    EXPECT_THROW(std::ignore = completions_->take_for(1h), Timeout);
    EXPECT_THROW(std::ignore = completions_->take(), Cancelled);
  });
  clock.settle();
  clock.advance(1h);
  clock.settle();
  EXPECT_THAT(thread_dump(), HasSubstr("waiting for any future of a Completions"));
  taker = {};
  promise.complete(7);
  EXPECT_EQ(completions_->take()->get(), 7);
}

TEST_P(CompletionsTest, SeveralTakersShareTheFuturesAndAllLearnOfTheEnd) {
  std::vector<Promise<int>> promises(200);
  for (Promise<int>& promise : promises) promise = add_promise();
  std::atomic<int> sum = 0;
  std::vector<AnyThread> takers(4);
  for (AnyThread& taker : takers) {
    taker = start([&] {
      while (auto future = completions_->take()) sum += future->get();
    });
  }
  for (Promise<int>& promise : promises) promise.complete(1);
  for (AnyThread& taker : takers) taker.join();
  EXPECT_EQ(sum, 200);
}

TEST_P(CompletionsTest, TheDestructorStopsTheRestAndWaitsForThem) {
  auto threads = virtual_thread_per_task_executor();
  Sleeper first;
  Sleeper second;
  completions_->add(first.start_on(threads));
  completions_->add(second.start_on(threads).then_apply([](int number) { return number; }));
  run([&] { while_stopped([&] { completions_.reset(); }); });
  EXPECT_TRUE(first.unwound.is_open() && second.unwound.is_open());
}

TEST_P(CompletionsTest, AFailureThatNobodyReadsIsReported) {
  add_promise().complete_exceptionally(boom("taken"));
  add_promise().complete_exceptionally(boom("left"));
  EXPECT_EQ(completions_->take()->state(), kFailed);
  EXPECT_THROW(completions_->add({}), std::logic_error);
  completions_.reset();
  EXPECT_THAT(uncaught_.take(), ElementsAre("taken", "left"));
}

TEST(CompletionsExample, TakesTheQuickestAnswerAndStopsTheOthers) {
  auto threads = virtual_thread_per_task_executor();
  const std::vector<std::chrono::hours> replicas{2h, 0h, 1h};
  const auto ask = [](std::chrono::hours delay) {
    this_thread::sleep_for(delay);
    return delay.count();
  };

  Completions<long> answers;
  for (const auto& replica : replicas) answers.add(threads.submit([&] { return ask(replica); }));
  const long quickest = answers.take()->get();  // the destructor stops the other two, and waits for them

  EXPECT_EQ(quickest, 0);
}

}  // namespace
}  // namespace bobbin::test
