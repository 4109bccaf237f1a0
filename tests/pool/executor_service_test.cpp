// What holds for every kind of executor. Each has one thread here, so that a second task has to queue.

#include <list>
#include <ranges>

#include "support/no_room_for_threads.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class ServiceTest : public FailsOnUncaught<testing::TestWithParam<std::string>> {
 protected:
  static ExecutorService make(std::size_t threads = 1) {
    if (GetParam() == "Pool") return ThreadPool({.name = "it", .core_size = threads});
    if (GetParam() == "Scheduled") return ScheduledThreadPool({.name = "it", .threads = threads});
    if (GetParam() == "PerTask") return VirtualThreadExecutor({.name = "it", .max_concurrency = threads});
    return WorkStealingPool({.name = "it", .parallelism = threads, .max_spares = 0});
  }

  Hold hold_;
  Sleeper sleeper_;
  Journal<int> order_;
};

INSTANTIATE_TEST_SUITE_P(Every, ServiceTest, testing::Values("Pool", "Scheduled", "Stealing", "PerTask"),
                         [](const auto& kind) { return kind.param; });

TEST_P(ServiceTest, RunsAnyCallableAndGivesItsValueOrItsOwnException) {
  auto service = make();
  int shared = 0;
  EXPECT_EQ(*service.submit([owned = std::make_unique<int>(7)]() mutable { return std::move(owned); }).get(), 7);
  EXPECT_EQ(&service.submit([&]() -> int& { return shared; }).get(), &shared);
  EXPECT_THROW(service.submit([] { throw Boom(); }).get(), Boom);
  service.execute([&, owned = std::make_unique<int>(8)] { shared = *owned; });
  service.close();
  EXPECT_EQ(shared, 8);
}

TEST_P(ServiceTest, NoFailureIsSilentAndNoneCostsATask) {
  auto service = make();
  service.execute([] { throw Boom("executed"); });
  service.submit([] { throw Boom("unread"); });
  service.execute([] { throw Cancelled(); });
  EXPECT_EQ(service.submit([] { return 1; }).get(), 1);
  service.close();
  EXPECT_THAT(uncaught_.take(), testing::UnorderedElementsAre("executed", "unread"));
}

// A listener holds the worker just before it becomes free, when it is too late for it to run more of the user's code.
TEST_P(ServiceTest, WhoeverDropsTheFutureOfAnEndingTaskDestroysItsResultOrReportsItsFailure) {
  auto service = make(2);
  const EventSubscription holds_worker({EventKind::kTaskSpan}, [&](const Event&) { hold_.task()(); });
  const auto result = std::make_shared<int>();
  auto succeeded = service.submit([&] { return std::shared_ptr(result); });
  hold_.await(1);
  EXPECT_EQ(result.use_count(), 2);
  succeeded = {};
  EXPECT_EQ(result.use_count(), 1);

  auto failed = service.submit([] { throw Boom("unread"); });
  hold_.await(2);
  failed = {};
  EXPECT_THAT(uncaught_.take(), ElementsAre("unread"));
  hold_.release();
}

TEST_P(ServiceTest, CancellingAQueuedTaskFreesItAtOnce) {
  auto service = make();
  hold_.occupy(service);
  const auto capture = std::make_shared<int>();
  auto queued = service.submit([capture] { ADD_FAILURE(); });
  EXPECT_EQ(queued.state(), kPending);
  EXPECT_EQ(service.stats().queued, 1U);
  EXPECT_TRUE(queued.cancel());
  EXPECT_FALSE(queued.cancel());
  EXPECT_EQ(service.stats().queued, 0U);
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_THROW(queued.get(), Cancelled);
  hold_.release();
}

TEST_P(ServiceTest, CancellingARunningTaskSettlesAtOnceAndNeverStopsTheNext) {
  auto service = make();
  std::atomic<bool> saw_stop = false;
  auto running = service.submit([&] {
    hold_.task()();
    saw_stop = this_thread::stop_requested();
    return 1;
  });
  auto next = service.submit(this_thread::stop_requested);
  hold_.await(1);
  EXPECT_TRUE(running.cancel());
  EXPECT_THROW(running.get(), Cancelled);
  hold_.release();
  running.cancel_and_wait();
  EXPECT_TRUE(saw_stop);
  EXPECT_EQ(running.state(), kCancelled);
  EXPECT_FALSE(next.get());
  EXPECT_FALSE(next.cancel());
}

TEST_P(ServiceTest, ShutdownFinishesWhatItHasAndRejectsTheRest) {
  auto service = make();
  hold_.occupy(service);
  auto queued = service.submit(this_thread::stop_requested);
  EXPECT_FALSE(service.await_termination(1ms));
  EXPECT_FALSE(service.is_shutdown());
  service.shutdown();
  service.shutdown();
  EXPECT_TRUE(service.is_shutdown());
  EXPECT_THAT(thrown<Rejected>([&] { service.execute([] {}); }),
              AllOf(HasSubstr("\"it\""), HasSubstr("shut down"), HasSubstr("1 queued")));
  EXPECT_FALSE(service.is_terminated());
  while_stopped([&] { EXPECT_THROW(static_cast<void>(service.await_termination(1h)), Cancelled); });
  hold_.release();
  EXPECT_TRUE(service.await_termination(1h));
  EXPECT_FALSE(queued.get());
  EXPECT_EQ(service.stats().threads, 0U);
  while_stopped([&] { EXPECT_TRUE(service.await_termination(1h)); });
}

TEST_P(ServiceTest, OnlyAWorkStealingPoolTakesTasksFromItsOwnAfterShutdown) {
  auto service = make();
  auto inner = service.submit([&] {
    service.shutdown();
    service.execute(order_.adder(1));
  });
  EXPECT_THAT(error_of(inner), HasSubstr(GetParam() == "Stealing" ? "none" : "shut down"));
  service.close();
  EXPECT_EQ(order_.take().size(), GetParam() == "Stealing" ? 1U : 0U);
}

TEST_P(ServiceTest, ShutdownNowStopsWhatRunsAndReturnsTheQueueInOrder) {
  auto service = make();
  auto running = sleeper_.start_on(service);
  std::vector<Future<void>> queued;
  for (const int number : {1, 2, 3}) queued.push_back(service.submit(order_.adder(number)));
  std::vector<Job> jobs = service.shutdown_now();
  EXPECT_TRUE(service.await_termination(1h));
  EXPECT_EQ(running.state(), kCancelled);
  ASSERT_EQ(jobs.size(), 3U);
  jobs[0]();
  jobs[2]();
  jobs.clear();
  EXPECT_THAT(order_.take(), ElementsAre(1, 3));
  EXPECT_EQ(queued[0].state(), kSucceeded);
  EXPECT_EQ(queued[1].state(), kCancelled);
}

TEST_P(ServiceTest, ShutdownNowStopsAStageThatAWorkerIsRunning) {
  auto service = make();
  auto stage = service.submit(hold_.task()).then_apply(sleeper_.task());
  hold_.release();
  sleeper_.begun.wait();
  service.shutdown_now();
  EXPECT_EQ(error_of(stage), "cancelled");
}

TEST_P(ServiceTest, ATaskThatIgnoresTheStopDelaysTermination) {
  auto service = make();
  hold_.occupy(service);
  EXPECT_FALSE(service.shutdown_within(2ms));
  hold_.release();
  EXPECT_TRUE(service.shutdown_within(1h));
}

TEST_P(ServiceTest, ShutdownWithinStopsTheTasksHalfwayThrough) {
  auto service = make();
  auto running = sleeper_.start_on(service);
  ManualClock clock;
  auto caller = start_virtual_thread([&] { EXPECT_TRUE(service.shutdown_within(10s)); });
  EXPECT_TRUE(eventually([&] { return service.is_shutdown(); }));
  clock.advance(4s);
  EXPECT_EQ(running.state(), kPending);
  clock.advance(1s);
  caller.join();
  EXPECT_EQ(running.state(), kCancelled);
}

TEST_P(ServiceTest, CloseByAStoppedCallerStopsTheTasksAndStillWaits) {
  auto service = make();
  auto running = sleeper_.start_on(service);
  auto queued = service.submit([] {});
  while_stopped([&] {
    service.close();
    EXPECT_TRUE(this_thread::stop_requested());
  });
  EXPECT_TRUE(service.is_terminated());
  EXPECT_EQ(running.state(), kCancelled);
  EXPECT_EQ(queued.state(), kCancelled);
}

TEST_P(ServiceTest, StoppedVirtualThreadsCloseTheirsWithoutThrowing) {
  std::atomic<int> closed = 0;
  std::vector<VirtualThread> owners(20);
  for (VirtualThread& owner : owners) {
    owner = start_virtual_thread([&] {
      auto service = make();
      service.submit([] {}).join();
      while_stopped([&] { service.close(); });
      ++closed;
    });
  }
  owners.clear();
  EXPECT_EQ(closed, 20);
}

TEST_P(ServiceTest, ABacklogKeepsItsOrderAndItsCountsAndCanBeCancelledAndDrained) {
  auto service = make();
  hold_.occupy(service);
  std::vector<Future<void>> futures;
  futures.reserve(300);
  for (int number = 0; number < 300; ++number) futures.push_back(service.submit(order_.adder(number)));
  EXPECT_EQ(service.stats().submitted, 301U);
  futures.back().cancel();
  EXPECT_EQ(service.stats().queued, 299U);
  for (int number = 299; number < 310; ++number) service.execute(order_.adder(number));
  for (Job& job : service.shutdown_now()) job();
  EXPECT_THROW(service.execute([] {}), Rejected);
  EXPECT_TRUE(std::ranges::equal(order_.take(), std::views::iota(0, 310)));
  hold_.release();
}

TEST_P(ServiceTest, ItsOwnTaskMayCloseOrDestroyIt) {
  auto service = std::make_unique<ExecutorService>(make());
  auto done = service->submit([&] {
    hold_.task()();
    service->close();
    service.reset();
  });
  hold_.release();
  done.get();
  EXPECT_EQ(service, nullptr);
}

TEST_P(ServiceTest, TheDestructorWaitsForTasksAndTheirThreadLocals) {
  ThreadLocal<std::shared_ptr<int>> local;
  const auto capture = std::make_shared<int>(0);
  {
    auto service = make(2);
    for (int i = 0; i < 20; ++i) service.execute([&, capture] { local.get() = capture; });
  }
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_P(ServiceTest, TheDestructorStopsTheTasksDuringUnwinding) {
  Future<int> running;
  const auto fail = [&] {
    auto service = make();
    running = sleeper_.start_on(service);
    throw Boom();
  };
  EXPECT_THROW(fail(), Boom);
  EXPECT_EQ(running.state(), kCancelled);
}

TEST_P(ServiceTest, AnExecutorFollowsAMoveAndRejectsOnceTheServiceIsGone) {
  auto first = make();
  const Executor executor = first;
  {
    const ExecutorService second = std::move(first);
    EXPECT_EQ(supply_async([] { return 1; }, executor).get(), 1);
  }
  EXPECT_THROW(executor.execute([] {}), Rejected);
  EXPECT_THROW(first.shutdown(), std::logic_error);  // NOLINT(bugprone-use-after-move)
}

TEST_P(ServiceTest, StatsCountEveryTaskAndTimeIt) {
  ManualClock clock;
  auto service = make();
  EXPECT_EQ(service.stats().threads, 0U);
  hold_.occupy(service);
  auto failing = service.submit([] { throw Boom(); });
  service.submit([] {}).cancel();
  EXPECT_EQ(service.stats().active, 1U);
  clock.advance(3s);
  hold_.release();
  EXPECT_THROW(failing.get(), Boom);
  EXPECT_EQ(service.stats().failed, 1U);
  service.close();
  EXPECT_THROW(service.execute([] {}), Rejected);

  const ExecutorStats stats = service.stats();
  EXPECT_THAT((std::vector{stats.submitted, stats.completed, stats.failed, stats.cancelled, stats.rejected}),
              ElementsAre(3, 2, 1, 1, 1));
  EXPECT_THAT((std::vector{stats.threads, stats.largest_threads, stats.active, stats.queued}), ElementsAre(0, 1, 0, 0));
  for (const Histogram& times : {stats.queue_time, stats.run_time}) {
    EXPECT_EQ(times.count(), 2U);
    EXPECT_EQ(times.max(), 3s);
    EXPECT_EQ(times.mean(), 1500ms);
  }
}

TEST_P(ServiceTest, WithoutAThreadATaskIsRejectedAndTheExecutorRecovers) {
  auto service = make();
  static_cast<void>(default_scheduler());
  {
    const NoRoomForThreads shortage;
    Future<void> task = completed_future().then_apply_async([] {}, service);
    EXPECT_THAT(error_of(task), HasSubstr(GetParam() == "PerTask" ? "none" : "ulimit -u"));
  }
  EXPECT_EQ(service.submit([] { return 1; }).get(), 1);
}

TEST_P(ServiceTest, InvokeAllGivesEveryOutcomeInOrder) {
  auto service = make(2);
  const std::list<std::function<int()>> tasks{[] { return 1; }, []() -> int { throw Boom(); }, [] { return 3; }};
  auto futures = service.invoke_all(tasks);
  ASSERT_EQ(futures.size(), 3U);
  EXPECT_EQ(futures[2].state(), kSucceeded);
  EXPECT_EQ(futures[0].get() + futures[2].get(), 4);
  EXPECT_THROW(futures[1].get(), Boom);

  const auto move_only = [](int n) { return [owned = std::make_unique<int>(n)] { return *owned; }; };
  std::vector<decltype(move_only(0))> owners;
  owners.push_back(move_only(5));
  EXPECT_EQ(service.invoke_all(std::move(owners))[0].get(), 5);
}

TEST_P(ServiceTest, InvokeAllCancelsWhatIsUnfinishedAtTheTimeoutAndWaitsForIt) {
  ManualClock clock;
  auto service = make();
  const std::vector<std::function<int()>> tasks{[] { return 1; }, sleeper_.task(), [] { return 3; }};
  auto advancer = start_virtual_thread([&] {
    sleeper_.begun.wait();
    clock.advance(1s);
  });
  auto futures = service.invoke_all(tasks, 1s);
  EXPECT_TRUE(sleeper_.unwound.is_open());
  EXPECT_EQ(futures[0].get(), 1);
  EXPECT_EQ(futures[1].state(), kCancelled);
  EXPECT_EQ(futures[2].state(), kCancelled);

  const std::uint64_t submitted = service.stats().submitted;
  EXPECT_EQ(service.invoke_all(tasks, 0s)[0].state(), kCancelled);
  EXPECT_EQ(service.stats().submitted, submitted);
}

TEST_P(ServiceTest, AbandoningStragglersKeepsTheTimeout) {
  ManualClock clock;
  auto service = make(2);
  auto advancer = start_virtual_thread([&] {
    for (const int begun : {1, 2}) {
      hold_.await(begun);
      clock.advance(1s);
    }
  });
  EXPECT_EQ(service.invoke_all(std::vector{hold_.task()}, 1s, Stragglers::kAbandon)[0].state(), kCancelled);
  EXPECT_THROW(service.invoke_any(std::vector{hold_.task()}, 1s, Stragglers::kAbandon), Timeout);
  EXPECT_EQ(service.stats().active, 2U);
  hold_.release();
}

TEST_P(ServiceTest, InvokeAnyGivesTheFirstSuccessAndStopsTheRest) {
  auto service = make(2);
  const auto late = [&] {
    sleeper_.begun.wait();
    return 3;
  };
  using Tasks = std::vector<std::function<int()>>;
  EXPECT_EQ(service.invoke_any(Tasks{[]() -> int { throw Boom(); }, sleeper_.task(), late}), 3);
  EXPECT_TRUE(sleeper_.unwound.is_open());
}

TEST_P(ServiceTest, InvokeAnyThrowsTheLastFailure) {
  auto service = make();
  const auto first = [&] {
    // Once it is queued, the other starts only after this one has settled.
    EXPECT_TRUE(eventually([&] { return service.stats().queued == 1; }));
    throw Boom("first");
  };
  const std::vector<std::function<void()>> tasks{first, [] { throw Boom("last"); }};
  const auto invoke = [&] {
    try {
      service.invoke_any(tasks);
    } catch (...) {
      service.close();  // TSan cannot see an exception's count of owners, so the worker has to release it first
      throw;
    }
  };
  EXPECT_EQ(thrown<Boom>(invoke), "last");
}

TEST_P(ServiceTest, InvokingNothingOrAfterShutdown) {
  auto service = make();
  service.shutdown();
  std::vector<std::function<void()>> tasks;
  EXPECT_THAT(service.invoke_all(tasks), IsEmpty());
  EXPECT_THROW(service.invoke_any(tasks), std::invalid_argument);
  tasks.emplace_back([] { ADD_FAILURE(); });
  EXPECT_THROW(service.invoke_all(tasks), Rejected);
  EXPECT_THROW(service.invoke_any(tasks), Rejected);
}

TEST_P(ServiceTest, StoppingTheInvokerCancelsEveryTask) {
  auto service = make();
  for (const bool wants_all : {true, false}) {
    Sleeper sleeper;
    auto invoker = start_virtual_thread([&] {
      const std::vector tasks{sleeper.task(), sleeper_.task()};
      EXPECT_THROW(
          wants_all ? static_cast<void>(service.invoke_all(tasks)) : static_cast<void>(service.invoke_any(tasks)),
          Cancelled);
      EXPECT_TRUE(sleeper.unwound.is_open());
    });
    sleeper.begun.wait();
  }
  EXPECT_FALSE(sleeper_.begun.is_open());
}

TEST_P(ServiceTest, TasksInheritScopedValuesAndLeaveNone) {
  auto service = make();
  const ScopedValue<int> request;
  EXPECT_EQ(request.where(7, [&] { return service.submit([&] { return request.get(); }); }).get(), 7);
  request.where(8, [&] { service.execute([&] { order_.add(request.get()); }); });
  EXPECT_FALSE(service.submit([&] { return request.is_bound(); }).get());
  EXPECT_THAT(order_.take(), ElementsAre(8));
}

}  // namespace
}  // namespace bobbin::test
