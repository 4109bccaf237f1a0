#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

template <class F>
std::optional<StopCause> cause_thrown_by(F&& action) try {
  std::forward<F>(action)();
  return std::nullopt;
} catch (const Cancelled& cancelled) {
  return cancelled.cause();
}

class StopCauseTest : public FailsOnUncaught<> {
 protected:
  /// A task that waits to be stopped, and records why it was.
  auto cause_recorder() {
    return [this] {
      begun_.release();
      try {
        sleep_until_stopped();
      } catch (const Cancelled& cancelled) {
        EXPECT_TRUE(causes_.put(cancelled.cause()));
        throw;
      }
    };
  }

  Future<void> running_recorder() {
    Future<void> future = pool_.submit(cause_recorder());
    begun_.acquire();
    return future;
  }

  StopCause seen() { return causes_.take().value(); }

  Semaphore begun_{0};
  BlockingQueue<StopCause> causes_;
  ThreadPool pool_ = fixed_thread_pool(1);
};

TEST_F(StopCauseTest, ARequestIsARequest) {
  start_virtual_thread(cause_recorder()).request_stop();
  EXPECT_EQ(seen(), StopCause::kRequested);
  begun_.acquire();

  Future<void> task = running_recorder();
  task.cancel();
  EXPECT_EQ(seen(), StopCause::kRequested);
  EXPECT_EQ(cause_thrown_by([&] { task.get(); }), StopCause::kRequested);

  any_of(running_recorder(), completed_future()).get();
  EXPECT_EQ(seen(), StopCause::kRequested);
}

TEST_F(StopCauseTest, EveryKindOfLimitIsATimeout) {
  EXPECT_THROW(running_recorder().then_apply([] {}).or_timeout(1ms).get(), Timeout);
  EXPECT_EQ(seen(), StopCause::kTimeout);

  Future<void> awaited = running_recorder();
  EXPECT_THROW(with_timeout(1ms, [&] { awaited.get(); }), Timeout);
  EXPECT_EQ(seen(), StopCause::kTimeout);

  ManualClock clock;
  {
    TaskScope scope({.timeout = 1s});
    scope.fork(cause_recorder());
    begun_.acquire();
    clock.advance(1s);
    EXPECT_EQ(seen(), StopCause::kTimeout);
    EXPECT_EQ(cause_thrown_by([&] { scope.fork([] {}).get(); }), StopCause::kTimeout);
  }
  const auto caller = start_virtual_thread([&] { pool_.invoke_all(std::vector{cause_recorder()}, 1s); });
  begun_.acquire();
  clock.advance(1s);
  EXPECT_EQ(seen(), StopCause::kTimeout);

  EXPECT_THROW(with_timeout(0s, [&] { with_stop_token({}, cause_recorder()); }), Timeout);
  EXPECT_EQ(seen(), StopCause::kTimeout);
}

TEST_F(StopCauseTest, AFailureStopsItsSiblings) {
  EXPECT_THROW(all_of(running_recorder(), failed_future<void>(boom())).get(), Boom);
  EXPECT_EQ(seen(), StopCause::kSiblingFailed);

  TaskScope scope;
  scope.fork([&] {
    TaskScope inner;
    inner.fork(cause_recorder());
    inner.join();
  });
  begun_.acquire();
  scope.fork([] { throw Boom(); });
  EXPECT_THROW(scope.join(), Boom);
  EXPECT_EQ(seen(), StopCause::kSiblingFailed);
}

TEST_F(StopCauseTest, AShutdownReachesRunningAndQueuedTasksAndTheirStages) {
  Future<void> running = running_recorder().then_apply([] {});
  Future<void> queued = pool_.submit([] {});
  pool_.shutdown_now();
  EXPECT_EQ(seen(), StopCause::kShutdown);
  EXPECT_EQ(cause_thrown_by([&] { running.get(); }), StopCause::kShutdown);
  EXPECT_EQ(cause_thrown_by([&] { std::move(queued).share().get(); }), StopCause::kShutdown);

  Scheduler({.carriers = 1}).start(cause_recorder()).detach();
  EXPECT_EQ(seen(), StopCause::kShutdown);
}

class DeadlineTest : public FailsOnUncaught<> {
 protected:
  ManualClock clock_;
  const Deadline start_ = now();
  ThreadPool pool_ = fixed_thread_pool(1);
};

TEST_F(DeadlineTest, IsTheNearestOfTheLimitsAroundTheCall) {
  EXPECT_EQ(this_thread::deadline(), kNever);
  EXPECT_EQ(pool_.submit(this_thread::deadline).get(), kNever);
  with_timeout(2s, [&] {
    EXPECT_EQ(with_timeout(1s, this_thread::deadline), start_ + 1s);
    EXPECT_EQ(with_timeout(3s, this_thread::deadline), start_ + 2s);
    EXPECT_EQ(with_stop_token({}, this_thread::deadline), start_ + 2s);
    EXPECT_EQ(fork(this_thread::deadline).join(), start_ + 2s);
    parallel_for(0, 8, [&](int) { EXPECT_EQ(this_thread::deadline(), start_ + 2s); });
    const StopShield shield;
    EXPECT_EQ(this_thread::deadline(), kNever);
    EXPECT_EQ(with_timeout(3s, this_thread::deadline), start_ + 3s);
  });
  EXPECT_EQ(this_thread::deadline(), kNever);
}

TEST_F(DeadlineTest, AForkHasItsScopesAndItsOwnersAtAnyDepth) {
  const auto nested = [] {
    TaskScope inner({.timeout = 1h});
    auto deadline = inner.fork([] { return offload(this_thread::deadline); });
    inner.join();
    return deadline.get();
  };
  TaskScope limited({.timeout = 2s});
  EXPECT_EQ(limited.fork(nested, pool_).get(), start_ + 2s);
  limited.join();
  EXPECT_EQ(with_timeout(3s, nested), start_ + 3s);
  EXPECT_EQ(pool_.invoke_any(std::vector{nested}, 4s), start_ + 4s);
}

TEST_F(DeadlineTest, ATaskThatNobodyWillStopHasNone) {
  EXPECT_EQ(with_timeout(1s, [&] { return pool_.submit(this_thread::deadline).join(); }), kNever);
}

TEST_F(DeadlineTest, ALimitThatComesLaterReachesARunningTask) {
  Semaphore begun(0);
  const auto await_limit = [&] {
    return with_timeout(1h, [&] {
      begun.release();
      EXPECT_TRUE(eventually([&] { return this_thread::deadline() != start_ + 1h; }));
      return this_thread::deadline();
    });
  };
  const auto running = [&](Future<Deadline> future) {
    begun.acquire();
    return future;
  };
  EXPECT_EQ(running(pool_.submit(await_limit)).or_timeout(1s).get(), start_ + 1s);
  Future<Deadline> awaited = running(pool_.submit(await_limit));
  EXPECT_EQ(with_timeout(2s, [&] { return awaited.get(); }), start_ + 2s);
  TaskScope scope;
  Future<Deadline> forked = running(scope.fork(await_limit));
  with_timeout(3s, [&] { scope.join(); });
  EXPECT_EQ(forked.get(), start_ + 3s);
}

}  // namespace
}  // namespace bobbin::test
