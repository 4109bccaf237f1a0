#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class CoroutineTest : public FailsOnUncaught<> {
 protected:
  Promise<int> promise_;
  Sleeper sleeper_;
  Journal<std::string> seen_;
};

Future<std::unique_ptr<int>> doubled(Future<int> input) { co_return std::make_unique<int>(2 * co_await input); }

Future<std::string> name_on(Executor executor) {
  co_await resume_on(executor);
  co_return this_thread::name();
}

TEST_F(CoroutineTest, AwaitsValuesAndFailures) {
  auto pending = doubled(promise_.get_future());
  EXPECT_EQ(pending.state(), kPending);
  promise_.complete(2);
  EXPECT_EQ(*pending.get(), 4);
  EXPECT_EQ(*doubled(completed_future(3)).get(), 6);
  EXPECT_THROW(doubled(failed_future<int>(boom())).get(), Boom);
}

TEST_F(CoroutineTest, MovesToAnExecutorOrThrowsItsRefusal) {
  ThreadPool pool({.name = "there"});
  for (int round = 0; round < 200; ++round) ASSERT_EQ(name_on(pool).get(), "there-thread-1");
  EXPECT_THROW(name_on(refusing_executor()).get(), Rejected);
  ManualExecutor manual;
  auto dropped = name_on(manual.executor);
  manual.jobs.clear();
  EXPECT_EQ(dropped.state(), kCancelled);
}

TEST_F(CoroutineTest, CancellingCancelsWhatItAwaitsNowAndLaterAndUnwindsIt) {
  auto threads = virtual_thread_per_task_executor();
  const auto capture = std::make_shared<int>();
  const auto body = [&](std::shared_ptr<int> own) -> Future<void> {
    try {
      *own = co_await sleeper_.start_on(threads);
    } catch (const Cancelled&) {
      seen_.add("caught");
    }
    co_await promise_.get_future();
    ADD_FAILURE();
  };
  body(capture).cancel_and_wait();
  EXPECT_TRUE(sleeper_.unwound.is_open());
  EXPECT_TRUE(promise_.stop_token().stop_requested());
  EXPECT_THAT(seen_.take(), ElementsAre("caught"));
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(CoroutineTest, KeepsItsScopedValuesAndIsStoppedInABlockingCall) {
  auto pool = fixed_thread_pool(1);
  const ScopedValue<std::string> request;
  const auto shared = completed_future(std::string("!")).share();
  const auto body = [&]() -> Future<void> {
    co_await resume_on(pool);
    const std::string& mark = co_await shared;
    seen_.add(request.get() + mark);
    sleeper_.task()();
  };
  auto running = request.where("mine", body);
  sleeper_.begun.wait();
  running.cancel_and_wait();
  EXPECT_TRUE(sleeper_.unwound.is_open());
  EXPECT_THAT(seen_.take(), ElementsAre("mine!"));
}

TEST_F(CoroutineTest, ALambdaThatAStageCallsKeepsItsCapturesEvenWhenCancelled) {
  Hold hold;
  auto pool = fixed_thread_pool(1);
  auto composed = completed_future().then_compose([&, text = std::string(40, 'x')]() -> Future<void> {
    co_await resume_on(pool);
    hold.task()();
    seen_.add(text);
  });
  hold.await(1);
  composed.cancel();
  composed = {};
  hold.release();
  pool.close();
  EXPECT_THAT(seen_.take(), ElementsAre(std::string(40, 'x')));
}

TEST_F(CoroutineTest, ALambdaThatAStageCallsLosesItsCapturesWhenItEnds) {
  const auto capture = std::make_shared<int>(1);
  auto composed = completed_future().then_compose(
      [&, capture]() -> Future<int> { co_return *capture + co_await promise_.get_future(); });
  EXPECT_EQ(capture.use_count(), 2);
  promise_.complete(2);
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(composed.get(), 3);
}

struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { ADD_FAILURE(); }
  };
};

TEST_F(CoroutineTest, SomeoneElsesCoroutineMayAwaitAFuture) {
  int value = 0;
  const auto body = [&]() -> Detached { value = co_await promise_.get_future(); };
  body();
  promise_.complete(4);
  EXPECT_EQ(value, 4);
}

}  // namespace
}  // namespace bobbin::test
