// Once a stop has cut a call, the outcome is the stop's, whatever the library makes of it. The fixture fails a test if
// the library's exception reaches the uncaught handler.

#include "stopped_calls.hpp"

namespace bobbin::test {
namespace {

/// How a library answers a failed read.
enum class OnFailure { kReturnsWhatItHas, kThrows };

class CutOutcome : public FailsOnUncaught<testing::TestWithParam<OnFailure>> {
 protected:
  /// Waits for a reply that never comes.
  int query() {
    const Connection connection = [] {
      const StopShield shield;
      return Connection();
    }();
    begun_.release();
    EXPECT_EQ(read_byte(connection.near()), -1);
    if (GetParam() == OnFailure::kThrows) throw Boom("driver");
    return 4;
  }

  auto driver() {
    return [this] { return query(); };
  }

  static void expect_timeout(const std::function<void()>& action) {
    try {
      action();
      ADD_FAILURE() << "it succeeded";
    } catch (const Timeout& timeout) {
      EXPECT_EQ(thrown<Boom>([&] { std::rethrow_if_nested(timeout); }),
                GetParam() == OnFailure::kThrows ? "driver" : "nothing was thrown");
    }
  }

  Future<int> query_after(Future<void> earlier, Future<void> later) {
    co_await earlier;
    const int rows = query();
    co_await later;
    co_return rows;
  }

  Semaphore begun_{0};
  ThreadPool pool_ = fixed_thread_pool(1);
};
INSTANTIATE_TEST_SUITE_P(If, CutOutcome, testing::Values(OnFailure::kReturnsWhatItHas, OnFailure::kThrows),
                         [](const auto& on_failure) { return on_failure.index == 0 ? "ItReturns" : "ItThrows"; });

TEST_P(CutOutcome, IsATimeoutForEveryKindOfResult) {
  struct Fixed : detail::Immovable {
    explicit Fixed(int /*rows*/) {}
  };
  int rows = 0;
  const auto owned = std::make_shared<int>();
  expect_timeout([&] { with_timeout(1ms, [&] { rows = query(); }); });
  expect_timeout([&] { with_timeout(1ms, [&]() -> int& { return rows = query(); }); });
  expect_timeout([&] { with_timeout(1ms, [&] { return std::pair(query(), owned); }); });
  expect_timeout([&] { with_timeout(1ms, [&] { return Fixed(query()); }); });
  EXPECT_EQ(owned.use_count(), 1);
  EXPECT_EQ(with_timeout(0s, [] { return 2; }), 2);
}

TEST_P(CutOutcome, BelongsToTheScopeWhoseLimitPassed) {
  const auto recovers = [&] {
    expect_timeout([&] { with_timeout(1ms, driver()); });
    return 2;
  };
  EXPECT_EQ(with_timeout(1h, recovers), 2);
  EXPECT_EQ(pool_.submit(recovers).get(), 2);
  expect_timeout([&] { with_timeout(1ms, [&] { with_timeout(1h, [&] { with_stop_token({}, driver()); }); }); });
  EXPECT_THROW(with_timeout(1ms, [&] { EXPECT_THROW(with_timeout(1h, driver()), Cancelled); }), Timeout);
}

TEST_P(CutOutcome, IsCancelledUnderAToken) {
  const std::stop_source source;
  source.request_stop();
  EXPECT_THROW(with_stop_token(source.get_token(), driver()), Cancelled);
}

TEST_P(CutOutcome, IsNotAFailureOfAThreadOrACancelledTask) {
  start_virtual_thread(driver()).request_stop();
  begun_.acquire();
  const Future<int> task = pool_.submit(driver());
  begun_.acquire();
  task.cancel_and_wait();
}

TEST_P(CutOutcome, IsCancellationAfterAShutdown) {
  auto tasks = virtual_thread_per_task_executor();
  Hold hold;
  tasks.execute(driver());
  Future<int> task = tasks.submit(driver());
  Future<void> steps = tasks.submit(hold.task()).then_apply(driver()).then_apply([](int) { ADD_FAILURE(); });
  Future<int> coroutine = query_after(tasks.submit(hold.task()), completed_future());
  hold.release();
  for (int running = 0; running < 4; ++running) begun_.acquire();
  tasks.shutdown_now();
  tasks.close();
  EXPECT_THAT((std::array{task.state(), steps.state(), coroutine.state()}), testing::Each(kCancelled));
  EXPECT_EQ(tasks.stats().failed, 0U);
}

TEST_P(CutOutcome, IsCancellationForWhatRunsUnderItsCallersStop) {
  std::vector<Future<int>> futures;
  const Promise<void> never;
  EXPECT_THROW(with_timeout(0s,
                            [&] {
                              futures.push_back(completed_future().then_apply(driver()));
                              futures.push_back(query_after(completed_future(), completed_future()));
                              futures.push_back(query_after(completed_future(), never.get_future()));
                              futures.push_back(supply_async(driver(), Executor([](Job job) { job(); })));
                              EXPECT_EQ(completed_future().then_apply([] { return 2; }).get(), 2);
                            }),
               Timeout);
  for (const Future<int>& future : futures) EXPECT_EQ(future.state(), kCancelled);
}

TEST_P(CutOutcome, IsTheTimeoutOfACallerThatRanTheJob) {
  EXPECT_THROW(with_timeout(1ms, [&] { Executor([](Job job) { job(); }).execute(driver()); }), Timeout);
}

TEST_P(CutOutcome, IsCancellationForAFunctionThatReturnsAFuture) {
  const auto attempt = [&]() -> Future<int> {
    try {
      return completed_future(query());
    } catch (const Boom&) {
      return failed_future<int>(std::current_exception());
    }
  };
  Future<int> retried;
  EXPECT_THROW(with_timeout(0s, [&] { retried = retry(attempt); }), Timeout);
  EXPECT_EQ(retried.state(), kCancelled);
}

TEST_P(CutOutcome, LeavesTheNextStageToTheShutdown) {
  Hold hold;
  hold.occupy(pool_);
  Future<int> fallback = pool_.submit(driver()).exceptionally([](const std::exception_ptr& error) {
    EXPECT_EQ(text_of(error), "cancelled");
    return this_thread::stop_requested() ? 1 : 0;
  });
  hold.release();
  begun_.acquire();
  pool_.shutdown_now();
  EXPECT_EQ(fallback.get(), 1);
}

TEST_P(CutOutcome, FollowsACoroutineThroughAnAwaiterOfAnyType) {
  struct Later : std::suspend_always {
    void await_suspend(std::coroutine_handle<> coroutine) const { *handle = coroutine; }
    std::coroutine_handle<>* handle;
  };
  std::coroutine_handle<> suspended;
  const auto coroutine = [&](bool queries) -> Future<int> {
    if (queries) thrown<Boom>(driver());
    co_await Later{{}, &suspended};
    co_return 7;
  };
  Future<int> healthy = with_timeout(1h, [&] { return coroutine(false); });
  expect_timeout([&] { with_timeout(0s, driver()); });  // likely to have the memory of the last stop state
  suspended.resume();
  EXPECT_EQ(healthy.get(), 7);

  Future<int> cut;
  EXPECT_THROW(with_timeout(0s, [&] { cut = coroutine(true); }), Timeout);
  suspended.resume();
  EXPECT_EQ(cut.state(), kCancelled);
}

TEST_P(CutOutcome, IsTheTimeoutOfWhoeverWaitsForTheWork) {
  const auto until_begun = [&](int calls, const std::function<void()>& body) {
    ManualClock clock;
    auto caller = start_virtual_thread([&] { EXPECT_THROW(with_timeout(1s, body), Timeout); });
    for (int call = 0; call < calls; ++call) begun_.acquire();
    clock.advance(1s);
    caller.join();
  };
  until_begun(1, [&] { pool_.submit(driver()).get(); });
  until_begun(1, [&] { offload(driver()); });
  until_begun(1, [&] { const auto unjoined = fork(driver()); });
  until_begun(1, [&] { parallel_for(0, 1, [&](int) { query(); }); });
  until_begun(2, [&] {
    TaskScope scope;
    scope.fork(driver());
    scope.fork(driver(), pool_);
    scope.join();
  });
}

}  // namespace
}  // namespace bobbin::test
