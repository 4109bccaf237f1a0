#include <pthread.h>

#include <functional>
#include <map>
#include <thread>

#include <bobbin/base/limits.hpp>
#include <bobbin/sync/barrier.hpp>

#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class ThreadPoolTest : public FailsOnUncaught<> {
 protected:
  static bool shrinks_to(const ThreadPool& pool, std::size_t threads) {
    return eventually([&] { return pool.stats().threads == threads; });
  }

  static bool goes_idle(const ThreadPool& pool) {
    return eventually([&] { return pool.stats().active == 0; });
  }

  Hold hold_;
  Journal<int> order_;
};

TEST_F(ThreadPoolTest, TasksThatWaitForEachOtherGetEveryThreadOfAPoolThatIsLargerThanTheMachine) {
  const std::size_t threads = usable_cpus() + 8;
  auto pool = fixed_thread_pool(threads);
  Barrier all(static_cast<std::ptrdiff_t>(threads));
  for (int round = 0; round < 50; ++round) {
    std::vector<Future<void>> tasks(threads);
    for (Future<void>& task : tasks) task = pool.submit([&] { all.arrive_and_wait(); });
    for (Future<void>& task : tasks) task.get();
    ASSERT_EQ(pool.stats().queued, 0U);
  }
}

// Every CPU has a busy worker, so the pool wakes its idle ones in turn. Its thread factory waits for a task.
class BusyPoolTest : public ThreadPoolTest {
 protected:
  BusyPoolTest() {
    for (std::size_t busy = 0; busy < cpus_; ++busy) pool_.execute([this] { released_.wait(); });
    pool_.submit([] {}).get();
  }

  ~BusyPoolTest() override {
    released_.count_down();
    pool_.close();
  }

  std::thread start_thread(std::function<void()> worker) {
    if (has_factory_wait_) answer_ = pool_.submit([] { return 7; }).get();
    return std::thread(std::move(worker));
  }

  const std::size_t cpus_ = usable_cpus();
  Latch released_{1};
  std::atomic<bool> has_factory_wait_{false};
  std::atomic<int> answer_{0};
  ThreadPool pool_{{.core_size = cpus_ + 2, .thread_factory = std::bind_front(&BusyPoolTest::start_thread, this)}};
};

TEST_F(BusyPoolTest, ATaskGoesToAnIdleThreadAndNotToOneThatIsBeingStarted) {
  has_factory_wait_ = true;
  EXPECT_EQ(pool_.prestart_core_threads(), 1U);
  EXPECT_EQ(answer_, 7);
}

TEST_F(BusyPoolTest, NorToOneThatIsBeingReplacedAfterPthreadExit) {
  pool_.submit([] {}).get();
  has_factory_wait_ = true;
  Future<void> exited = pool_.submit([] { pthread_exit(nullptr); });
  EXPECT_TRUE(eventually([&] { return answer_ == 7; }));
  EXPECT_THROW(exited.get(), std::exception);
}

TEST_F(ThreadPoolTest, StartsAThreadPerTaskUpToTheCoreEvenIfOthersAreIdle) {
  auto pool = fixed_thread_pool(3);
  for (const std::size_t expected : {1, 2, 3, 3}) {
    pool.submit([] {}).get();
    EXPECT_EQ(pool.stats().threads, expected);
  }
}

TEST_F(ThreadPoolTest, QueuesThenGrowsForATaskThatOvertakesThenRejects) {
  ThreadPool pool({.name = "web", .core_size = 1, .max_size = 2, .queue_capacity = 1});
  hold_.occupy(pool);
  auto queued = pool.submit([] {});
  EXPECT_EQ(pool.stats().threads, 1U);
  hold_.occupy(pool);
  EXPECT_EQ(queued.state(), kPending);
  EXPECT_EQ(thrown<Rejected>([&] { pool.execute([] {}); }),
            "executor \"web\" rejected a task, because it is full (1 of 1 queued, 2 of 2 threads busy)");
  queued.cancel();
  EXPECT_NO_THROW(pool.execute([] {}));
  hold_.release();
}

TEST_F(ThreadPoolTest, AnUnboundedQueueMakesTheMaximumIrrelevantEvenWithNoCore) {
  ThreadPool pool({.core_size = 0, .max_size = 8});
  hold_.occupy(pool);
  for (int i = 0; i < 20; ++i) pool.execute([] {});
  EXPECT_EQ(pool.stats().threads, 1U);
  hold_.release();
}

TEST_F(ThreadPoolTest, GrowingBeforeQueueingPrefersAnIdleThreadAndQueuesAtTheMaximum) {
  ThreadPool pool({.core_size = 1, .max_size = 3, .growth = Growth::kBeforeQueueing});
  for (int i = 0; i < 3; ++i) pool.submit([] {}).get();
  EXPECT_EQ(pool.stats().threads, 1U);
  hold_.occupy(pool, 3);
  pool.execute([] {});
  EXPECT_EQ(pool.stats().queued, 1U);
  hold_.release();
}

TEST_F(ThreadPoolTest, AHandOffPoolIsFreeBeforeItsFutureSettles) {
  ThreadPool pool({.queue_capacity = 0});
  EXPECT_EQ(pool.prestart_core_threads(), 1U);
  for (int i = 0; i < 2000; ++i) {
    ASSERT_EQ(pool.submit([i] { return i; }).get(), i);
    if (i % 100 == 0) pool.set_keep_alive(1min);  // wakes the worker, which still counts as free
  }
  hold_.occupy(pool);
  EXPECT_THROW(pool.execute([] {}), Rejected);
  hold_.release();
}

TEST_F(ThreadPoolTest, AWorkerWithAStageToRunIsNotFree) {
  ThreadPool pool({.queue_capacity = 0});
  Gate attached;
  auto stage = pool.submit([&] { attached.wait(); }).then_apply(hold_.task());
  attached.open();
  hold_.await(1);
  EXPECT_THROW(pool.execute([] {}), Rejected);
  hold_.release();
  pool.close();
}

TEST_F(ThreadPoolTest, ThreadsBeyondTheCoreExitAfterTheKeepAliveAndTheCoreStays) {
  ManualClock clock;
  ThreadPool pool({.core_size = 1, .max_size = 3, .keep_alive = 10s, .queue_capacity = 0});
  hold_.occupy(pool, 3);
  hold_.release();
  clock.wait_for_timers(3);
  clock.advance(9s);
  EXPECT_EQ(pool.stats().threads, 3U);
  clock.advance(1s);
  EXPECT_TRUE(shrinks_to(pool, 1));
  clock.advance(1h);
  pool.submit([] {}).get();
  EXPECT_EQ(pool.stats().threads, 1U);
  EXPECT_EQ(pool.stats().largest_threads, 3U);
}

TEST_F(ThreadPoolTest, ACoreTimeoutEmptiesThePoolAndAShorterKeepAliveReachesIdleThreads) {
  ThreadPool pool({.core_size = 2, .keep_alive = 1h, .allow_core_timeout = true});
  EXPECT_EQ(pool.prestart_core_threads(), 2U);
  EXPECT_EQ(pool.prestart_core_threads(), 0U);
  pool.set_keep_alive(1ms);
  EXPECT_TRUE(shrinks_to(pool, 0));
  EXPECT_EQ(pool.submit([] { return 1; }).get(), 1);
}

TEST_F(ThreadPoolTest, WithNoKeepAliveTheLastThreadLeavesOnlyOnceTheQueueIsEmpty) {
  ThreadPool pool({.core_size = 0, .max_size = 1, .keep_alive = 0s});
  hold_.occupy(pool);
  auto queued = pool.submit([] {});
  hold_.release();
  queued.get();
  EXPECT_EQ(pool.stats().threads, 0U);
}

TEST_F(ThreadPoolTest, RaisingTheCoreStartsThreadsOnlyForQueuedTasks) {
  auto pool = fixed_thread_pool(1);
  hold_.occupy(pool);
  for (int i = 0; i < 2; ++i) pool.execute(hold_.task());
  pool.resize(1, 10);
  EXPECT_EQ(pool.stats().threads, 1U);
  pool.resize(10, 10);
  hold_.await(3);
  EXPECT_EQ(pool.stats().threads, 3U);
  hold_.release();
}

TEST_F(ThreadPoolTest, LoweringTheMaximumActsBetweenTasksAndTheCoreByTheKeepAlive) {
  ManualClock clock;
  auto pool = fixed_thread_pool(4);
  hold_.occupy(pool, 3);
  auto running = pool.submit([&] {
    hold_.task()();
    return this_thread::stop_requested();
  });
  pool.resize(1, 2);
  EXPECT_EQ(pool.stats().threads, 4U);
  hold_.release();
  EXPECT_FALSE(running.get());
  clock.wait_for_timers(2);
  EXPECT_EQ(pool.stats().threads, 2U);
  clock.advance(60s);
  EXPECT_TRUE(shrinks_to(pool, 1));
}

TEST_F(ThreadPoolTest, NonsenseNamesTheField) {
  const auto error_for = [](ThreadPoolOptions options) {
    return thrown<std::invalid_argument>([&] { const ThreadPool pool(std::move(options)); });
  };
  EXPECT_THAT(error_for({.core_size = 0}), HasSubstr("max_size"));
  EXPECT_THAT(error_for({.core_size = 3, .max_size = 2}), HasSubstr("max_size"));
  EXPECT_THAT(error_for({.core_size = static_cast<std::size_t>(-1)}), HasSubstr("core_size"));
  EXPECT_THAT(error_for({.keep_alive = 0s, .allow_core_timeout = true}), HasSubstr("keep_alive"));
  EXPECT_THAT(error_for({.max_queue_delay = 0s}), HasSubstr("max_queue_delay"));
  EXPECT_THAT(error_for({.on_rejection = std::function<void(Job)>()}), HasSubstr("on_rejection"));
  EXPECT_THROW(static_cast<void>(fixed_thread_pool(0)), std::invalid_argument);

  auto pool = fixed_thread_pool(2);
  EXPECT_THROW(pool.resize(5, 4), std::invalid_argument);
  EXPECT_THROW(pool.execute(Job()), std::invalid_argument);
  EXPECT_EQ(pool.prestart_core_threads(), 2U);
}

TEST_F(ThreadPoolTest, PrioritiesRunHighestFirstAndEqualsInOrder) {
  auto pool = fixed_thread_pool(1);
  hold_.occupy(pool);
  pool.execute(order_.adder(5), Priority{-1});
  pool.execute(order_.adder(4));
  pool.submit(order_.adder(2), Priority{1});
  pool.submit(order_.adder(0), Priority{7}).cancel();
  pool.execute(order_.adder(1), Priority{2});
  pool.execute(order_.adder(3), Priority{1});
  hold_.release();
  pool.close();
  EXPECT_THAT(order_.take(), ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(ThreadPoolTest, ATaskThatHasQueuedTooLongIsRejected) {
  ManualClock clock;
  ThreadPool pool({.max_queue_delay = 2s});
  hold_.occupy(pool);
  auto stale = pool.submit([] { ADD_FAILURE(); });
  clock.advance(1s);
  auto recent = pool.submit([] {});
  clock.advance(2s);
  hold_.release();
  EXPECT_THAT(thrown<Rejected>([&] { stale.get(); }), HasSubstr("queued for more than 2000"));
  recent.get();
  EXPECT_EQ(pool.stats().rejected, 1U);
}

TEST_F(ThreadPoolTest, ShutdownNowStopsTheStageOfATaskThatWasDropped) {
  Sleeper sleeper;
  Gate attached;
  const auto veto = [&] {
    attached.wait();
    throw Boom();
  };
  ThreadPool pool({.hooks = {.before_task = veto}});
  auto fallback = pool.submit([] { return 0; }).exceptionally([&](const auto&) { return sleeper.task()(); });
  attached.open();
  sleeper.begun.wait();
  pool.shutdown_now();
  EXPECT_EQ(error_of(fallback), "cancelled");
}

TEST_F(ThreadPoolTest, AWorkerThatHasAnUnreadResultToDestroyIsNotFree) {
  auto pool = fixed_thread_pool(2);
  pool.prestart_core_threads();
  Gate destroyed;
  const auto use_pool = [&](void*) {
    pool.submit([] {}).get();
    destroyed.open();
  };
  pool.submit([&] {
    hold_.task()();
    return std::shared_ptr<void>(nullptr, use_pool);
  });
  hold_.release();
  destroyed.wait();
  pool.close();
  EXPECT_EQ(pool.stats().completed, 2U);
}

TEST_F(ThreadPoolTest, ACallerRunsATaskWithoutTheHooks) {
  ThreadPool pool({.queue_capacity = 0, .on_rejection = CallerRunsPolicy{}, .hooks = {.before_task = order_.adder(0)}});
  hold_.occupy(pool);
  pool.execute(order_.adder(1));
  EXPECT_THAT(order_.take(), ElementsAre(0, 1));
  hold_.release();
}

TEST_F(ThreadPoolTest, ThreadsAreNamedAndKeepTheirThreadLocals) {
  ThreadPool named({.name = "db", .core_size = 2});
  EXPECT_EQ(named.submit(this_thread::name).get(), "db-thread-1");
  EXPECT_EQ(named.submit(this_thread::name).get(), "db-thread-2");
  auto pool = single_thread_executor();
  EXPECT_THAT(pool.submit(this_thread::name).get(), testing::MatchesRegex("pool-[0-9]+-thread-1"));
  ThreadLocal<int> uses;
  pool.execute([&] { ++uses.get(); });
  EXPECT_EQ(pool.submit([&] { return ++uses.get(); }).get(), 2);
}

TEST_F(ThreadPoolTest, ASingleThreadExecutorKeepsStrictOrder) {
  auto pool = single_thread_executor();
  EXPECT_THROW(pool.resize(2, 2), std::logic_error);
  int next = 0;
  for (int i = 0; i < 5000; ++i) pool.execute([&, i] { EXPECT_EQ(next++, i); });
  pool.close();
  EXPECT_EQ(next, 5000);
}

TEST_F(ThreadPoolTest, ACachedPoolReusesIdleThreadsForAMinute) {
  ManualClock clock;
  auto pool = cached_thread_pool();
  hold_.occupy(pool, 5);
  hold_.release();
  ASSERT_TRUE(goes_idle(pool));
  clock.advance(59s);
  pool.submit([] {}).get();
  EXPECT_EQ(pool.stats().threads, 5U);
  clock.advance(1s);
  EXPECT_TRUE(shrinks_to(pool, 1));
}

TEST_F(ThreadPoolTest, AFailingFactoryLosesNoTask) {
  int calls = 0;
  const auto factory = [&](std::function<void()> worker) {
    if (++calls == 1) throw Boom("no luck");
    return calls == 3 ? std::thread(std::move(worker)) : std::thread();
  };
  ThreadPool pool({.core_size = 2, .thread_factory = factory});
  EXPECT_THAT(thrown<Rejected>([&] { pool.execute([] {}); }), HasSubstr("no luck"));
  EXPECT_THAT(thrown<Rejected>([&] { pool.execute([] {}); }), HasSubstr("returned no thread"));
  hold_.occupy(pool);
  auto queued = pool.submit([] { return 1; });
  hold_.release();
  EXPECT_EQ(queued.get(), 1);
  EXPECT_EQ(pool.stats().threads, 1U);
}

TEST_F(ThreadPoolTest, ATaskThatCountedOnAThreadThatFailedToStartIsSettled) {
  Future<void> stranded;
  std::optional<ThreadPool> pool;
  const auto factory = [&](const std::function<void()>&) -> std::thread {
    stranded = pool->submit([] {});
    throw Boom("no luck");
  };
  pool.emplace(ThreadPoolOptions{.thread_factory = factory});
  EXPECT_THROW(pool->execute([] {}), Rejected);
  EXPECT_THAT(thrown<Rejected>([&] { stranded.get(); }), HasSubstr("no luck"));
}

TEST_F(ThreadPoolTest, HooksSurroundEachTaskAndSeeTheErrorOfASubmittedOne) {
  Journal<std::string> calls;
  std::optional<ThreadPool> pool;
  pool.emplace(
      ThreadPoolOptions{.hooks = {
                            .before_task = calls.adder("before"),
                            .after_task = [&](const std::exception_ptr& error) { calls.add(text_of(error)); },
                            .terminated = [&] { calls.add(pool->is_terminated() ? "too late" : "terminated"); },
                        }});
  pool->execute(calls.adder("task"));
  EXPECT_THROW(pool->submit([] { throw Boom(); }).get(), Boom);
  pool->close();
  pool->close();
  EXPECT_THAT(calls.take(), ElementsAre("before", "task", "none", "before", "boom", "terminated"));
}

TEST_F(ThreadPoolTest, AThreadThatFailsToStartWakesNoBlockedSubmitter) {
  ManualClock clock;
  std::atomic<int> attempts = 0;
  const auto only_one = [&](std::function<void()> worker) {
    return ++attempts == 1 ? std::thread(std::move(worker)) : std::thread();
  };
  ThreadPool pool({.max_size = 2, .queue_capacity = 0, .thread_factory = only_one, .on_rejection = BlockPolicy()});
  hold_.occupy(pool);
  std::vector<std::jthread> submitters(2);
  for (std::jthread& submitter : submitters) {
    submitter = std::jthread([&] { pool.execute([] {}); });
    clock.settle();
  }
  EXPECT_EQ(attempts, 3);
  hold_.release();
}

TEST_F(ThreadPoolTest, AWorkerIsNotFreeWhileItDestroysAScopedValue) {
  const ScopedValue<std::shared_ptr<void>> value;
  Hold in_task;
  auto pool = cached_thread_pool();
  value.where(std::shared_ptr<void>(nullptr, [&](void*) { hold_.task()(); }), [&] { pool.execute(in_task.task()); });
  in_task.release();  // the task now has the last reference
  hold_.await(1);
  EXPECT_EQ(pool.submit([] { return 2; }).get(), 2);
  hold_.release();
}

// Each case leaves the worker with the last reference to `slow`. A task that was handed to that worker would hang.
TEST_F(ThreadPoolTest, AWorkerIsNotFreeWhileItDestroysWhatATaskLeftBehind) {
  using Slow = std::shared_ptr<void>;
  struct Failure : Boom {
    explicit Failure(Slow held) : slow(std::move(held)) {}
    Slow slow;
  };
  const ScopedValue<Slow> value;
  Future<int> kept;
  bool vetoes = false;
  const std::map<std::string, std::function<void(ThreadPool&, Slow)>> cases{
      {"input",
       [&](ThreadPool& pool, Slow slow) {
         kept = completed_future(std::move(slow)).then_apply_async([](const Slow&) { return 1; }, pool);
       }},
      {"composed result",
       [](ThreadPool& pool, Slow slow) {
         completed_future(std::move(slow)).then_compose_async([](Slow own) { return completed_future(own); }, pool);
       }},
      {"exception",
       [](ThreadPool& pool, Slow slow) { pool.submit([slow = std::move(slow)] { throw Failure(slow); }); }},
      {"scoped value of a failed task",
       [&](ThreadPool& pool, Slow slow) { value.where(std::move(slow), [&] { pool.execute([] { throw Boom(); }); }); }},
      {"captures of a vetoed task",
       [&](ThreadPool& pool, Slow slow) {
         vetoes = true;
         pool.execute([slow = std::move(slow)] {});
       }},
  };
  for (const auto& [name, start] : cases) {
    SCOPED_TRACE(name);
    Hold before_task;
    Hold in_destructor;
    const auto wait_and_veto = [&] {
      before_task.task()();
      if (std::exchange(vetoes, false)) throw Boom();
    };
    ThreadPool pool({.max_size = 2, .queue_capacity = 0, .hooks = {.before_task = wait_and_veto}});
    start(pool, Slow(nullptr, [&](void*) { in_destructor.task()(); }));
    before_task.release();
    in_destructor.await(1);
    EXPECT_EQ(pool.stats().active, 1U);
    EXPECT_EQ(pool.submit([] { return 2; }).get(), 2);
    in_destructor.release();
  }
  EXPECT_EQ(uncaught_.take().size(), 3U);
}

TEST_F(ThreadPoolTest, AWorkerIsNotFreeWhileItDestroysTheResultOfAScopesFork) {
  Hold in_task;
  auto pool = cached_thread_pool();
  TaskScope scope;
  scope.fork(
      [&] {
        in_task.task()();
        return std::shared_ptr<void>(nullptr, [&](void*) { hold_.task()(); });
      },
      pool);
  in_task.release();
  hold_.await(1);
  EXPECT_EQ(pool.submit([] { return 2; }).get(), 2);
  hold_.release();
  scope.join();
}

TEST_F(ThreadPoolTest, AThrowingHookSettlesTheFutureAndKeepsTheWorker) {
  int tasks = 0;
  const auto veto_first = [&] {
    if (++tasks == 1) throw Boom("before");
  };
  ThreadPool pool({.hooks = {.before_task = veto_first, .after_task = [](const auto&) { throw Boom("after"); }}});
  auto vetoed = pool.submit([] { ADD_FAILURE(); });  // outlives the worker's reference to the exception
  EXPECT_EQ(error_of(vetoed), "before");
  EXPECT_THAT(pool.submit(this_thread::name).get(), testing::EndsWith("thread-1"));
  EXPECT_THAT(uncaught_.take(), ElementsAre("after"));
}

}  // namespace
}  // namespace bobbin::test
