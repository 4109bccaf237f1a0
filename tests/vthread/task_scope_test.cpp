#include "park/parker.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class TaskScopeTest : public FailsOnUncaught<> {
 protected:
  Sleeper sleeper_;
  Hold hold_;
};

TEST_F(TaskScopeTest, ForksBorrowInheritAndRunWhereTheyAreTold) {
  const ScopedValue<int> request;
  auto pool = fixed_thread_pool(1);
  int borrowed = 0;
  request.where(7, [&] {
    TaskScope scope({.name = "orders"});
    auto name = scope.fork(this_thread::name);
    auto is_virtual = scope.fork(this_thread::is_virtual, pool);
    scope.fork([&] { borrowed = request.get(); });
    scope.join();
    EXPECT_EQ(name.state(), kSucceeded);
    EXPECT_EQ(name.get(), "orders");
    EXPECT_FALSE(is_virtual.get());
  });
  EXPECT_EQ(borrowed, 7);
}

TEST_F(TaskScopeTest, TheFirstFailureCancelsTheRestAndOnlyTheDestructorWaitsForThem) {
  std::atomic<bool> has_left = false;
  {
    TaskScope scope;
    auto ignores_stop = scope.fork([&] {
      hold_.task()();
      has_left = this_thread::stop_requested();
    });
    hold_.await(1);
    scope.fork([] { throw Boom(); });
    EXPECT_THROW(scope.join(), Boom);
    EXPECT_EQ(ignores_stop.state(), kCancelled);
    hold_.release();
  }
  EXPECT_TRUE(has_left);
}

TEST_F(TaskScopeTest, TheFirstSuccessCancelsTheRest) {
  TaskScope scope({.policy = JoinPolicy::kFirstSuccess});
  scope.fork([] { throw Boom(); }).wait();
  auto slow = scope.fork(sleeper_.task());
  auto quick = scope.fork([] { return 2; });
  scope.join();
  EXPECT_EQ(quick.get(), 2);
  EXPECT_EQ(slow.state(), kCancelled);
}

TEST_F(TaskScopeTest, WithoutASuccessJoinThrows) {
  TaskScope failing({.policy = JoinPolicy::kFirstSuccess});
  for (int i = 0; i < 2; ++i) failing.fork([] { throw Boom(); });
  EXPECT_THROW(failing.join(), Boom);
  EXPECT_THROW(TaskScope({.policy = JoinPolicy::kFirstSuccess}).join(), Error);
}

TEST_F(TaskScopeTest, SettlingAllLeavesEachOutcomeInItsFuture) {
  TaskScope scope({.policy = JoinPolicy::kAllSettle});
  auto failed = scope.fork([] { throw Boom(); });
  failed.wait();
  auto later = scope.fork([] { return 2; });
  scope.join();
  EXPECT_EQ(later.get(), 2);
  EXPECT_THROW(failed.get(), Boom);
}

TEST_F(TaskScopeTest, TheTimeoutCountsFromTheStartAndNeedsNoJoinToCancel) {
  ManualClock clock;
  TaskScope scope({.timeout = 2s});
  clock.advance(1s);
  auto slow = scope.fork(sleeper_.task());
  sleeper_.begun.wait();
  clock.advance(1s);
  sleeper_.unwound.wait();
  EXPECT_EQ(scope.fork([] { ADD_FAILURE(); }).state(), kCancelled);
  EXPECT_THROW(scope.join(), Timeout);

  TaskScope({.timeout = 1h}).join();
  EXPECT_EQ(clock.armed_timers(), 0U);
}

TEST_F(TaskScopeTest, AStoppedOwnerCancelsNestedScopesAndWaitsForThem) {
  auto owner = start_virtual_thread([&] {
    TaskScope outer;
    outer.fork([&] {
      TaskScope inner;
      inner.fork(sleeper_.task());
      inner.join();
    });
    EXPECT_THROW(outer.join(), Cancelled);
    EXPECT_TRUE(sleeper_.unwound.is_open());
  });
  sleeper_.begun.wait();
}

TEST_F(TaskScopeTest, AForkMayCancelTheScope) {
  TaskScope scope;
  auto slow = scope.fork(sleeper_.task());
  scope.fork([&] { scope.cancel(); });
  scope.join();
  EXPECT_EQ(slow.state(), kCancelled);
}

TEST_F(TaskScopeTest, AForkWhoseWorkAShutdownDropsHasFailed) {
  auto store = single_thread_executor();
  Future<int> busy = sleeper_.start_on(store);
  Sleeper sibling;
  TaskScope scope;
  auto other = scope.fork(sibling.task());
  scope.fork([&] { store.submit([] { ADD_FAILURE(); }).get(); });
  ASSERT_TRUE(eventually([&] { return store.stats().queued == 1; }));
  store.shutdown_now();
  try {
    scope.join();
    ADD_FAILURE() << "it succeeded";
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("a fork was cancelled by a shutdown"));
    EXPECT_THROW(std::rethrow_if_nested(error), Cancelled);
  }
  EXPECT_EQ(other.state(), kCancelled);
}

TEST_F(TaskScopeTest, AShutdownOfOwnersAndForksAlikeIsNoFailure) {
  for (int round = 0; round < 40; ++round) {
    Latch begun(50);
    Scheduler scheduler({.carriers = 2});
    auto executor = virtual_thread_per_task_executor({.scheduler = &scheduler});
    const auto own_a_scope = [&] {
      TaskScope scope;
      const auto sleep = [&] { begun.count_down(), sleep_until_stopped(); };
      round % 2 == 0 ? scope.fork(sleep) : scope.fork(sleep, executor);
      scope.join();
    };
    for (int owner = 0; owner < 50; ++owner) {
      round % 2 == 0 ? scheduler.start(own_a_scope).detach() : executor.execute(own_a_scope);
    }
    begun.wait();
    executor.shutdown_now();
  }
}

TEST_F(TaskScopeTest, EachPolicyCountsAForkThatAnotherCancelledAsAFailure) {
  const auto outcome = [](JoinPolicy policy, const std::function<void()>& sibling) {
    ManualExecutor queue;
    TaskScope scope({.policy = policy});
    scope.fork(sibling, queue.executor);
    scope.fork([] { ADD_FAILURE(); }, queue.executor).cancel();
    queue.run_all();
    return thrown<std::exception>([&] { scope.join(); });
  };
  EXPECT_THAT(outcome(JoinPolicy::kAllSucceed, [] { ADD_FAILURE(); }), HasSubstr("a request from outside the scope"));
  EXPECT_THAT(outcome(JoinPolicy::kFirstSuccess, [] { throw Cancelled(); }), HasSubstr("a fork was cancelled"));
  EXPECT_EQ(outcome(JoinPolicy::kFirstSuccess, [] { throw Boom(); }), "boom");
  EXPECT_EQ(outcome(JoinPolicy::kFirstSuccess, [] {}), "nothing was thrown");
  EXPECT_EQ(outcome(JoinPolicy::kAllSettle, [] {}), "nothing was thrown");
}

TEST_F(TaskScopeTest, AForkWhoseRejectionWasThrownToItsOwnerDoesNotCount) {
  TaskScope scope;
  EXPECT_THROW(scope.fork([] { ADD_FAILURE(); }, refusing_executor()), Rejected);
  auto fallback = scope.fork([] { return 2; });
  scope.join();
  EXPECT_EQ(fallback.get(), 2);
}

TEST_F(TaskScopeTest, AStoppedOwnerThatReadsAForkSeesOnlyItsOwnStop) {
  while_stopped([&] {
    TaskScope scope;
    EXPECT_THROW(scope.fork(sleeper_.task()).get(), Cancelled);
    EXPECT_THROW(scope.join(), Cancelled);
  });
}

TEST_F(TaskScopeTest, NoForkOutlivesAnExitWithoutAJoin) {
  ThreadLocal<std::shared_ptr<int>> local;
  const auto capture = std::make_shared<int>();
  auto pool = fixed_thread_pool(1);
  hold_.occupy(pool);
  const auto leave_early = [&] {
    TaskScope scope;
    scope.fork([capture] { ADD_FAILURE(); }, pool);
    scope.fork([&] {
      local.get() = capture;
      sleeper_.task()();
    });
    sleeper_.begun.wait();
    scope.fork([capture] { ADD_FAILURE(); }, refusing_executor());
  };
  EXPECT_THROW(leave_early(), Rejected);
  EXPECT_EQ(capture.use_count(), 1);
  hold_.release();
}

TEST_F(TaskScopeTest, TheDestructorWaitsForTheThreadLocalsOfItsForks) {
  struct HeldAtExit {
    ~HeldAtExit() { hold->task()(); }
    Hold* hold = nullptr;
  };
  std::atomic<bool> has_left = false;
  std::atomic<detail::Parker*> parker = nullptr;
  auto owner = start_virtual_thread([&] {
    {
      TaskScope scope;
      scope.fork([&] {
        static thread_local HeldAtExit local;
        local.hold = &hold_;
      });
      scope.join();
      hold_.await(1);
      parker = &detail::current_parker();
    }
    has_left = true;
    hold_.task()();  // keeps the parker alive for the check below
  });
  EXPECT_TRUE(eventually(
      [&] { return has_left || (parker != nullptr && parker.load()->wait_reason() == detail::WaitReason::kScope); }));
  EXPECT_FALSE(has_left);
  hold_.release();
  owner.join();
}

TEST_F(TaskScopeTest, ALosingForksExceptionDoesNotOutliveTheScope) {
  const auto borrowed = std::make_shared<int>();
  for (int round = 0; round < 500; ++round) {
    {
      TaskScope scope({.policy = JoinPolicy::kFirstSuccess});
      scope.fork([&] { std::rethrow_exception(std::make_exception_ptr(borrowed)); }).wait();
      scope.fork([] {});
      scope.join();
    }
    ASSERT_EQ(borrowed.use_count(), 1);
  }
}

TEST_F(TaskScopeTest, AFailureThatNoJoinRethrowsIsReported) {
  {
    TaskScope scope;
    auto sibling = scope.fork(sleeper_.task());
    scope.fork([] { throw Boom(); });
    sibling.wait();
  }
  EXPECT_THAT(uncaught_.take(), ElementsAre("boom"));

  TaskScope({.policy = JoinPolicy::kFirstSuccess}).fork([] { throw Boom(); }, Executor([](Job job) { job(); }));
  EXPECT_THAT(uncaught_.take(), ElementsAre("boom"));
}

TEST_F(TaskScopeTest, OnlyTheOwnerForksAndJoinsAndOnlyBeforeTheJoin) {
  TaskScope scope;
  scope.fork([&] {
    EXPECT_THROW(scope.fork([] {}), std::logic_error);
    EXPECT_THROW(scope.join(), std::logic_error);
  });
  scope.join();
  EXPECT_THROW(scope.fork([] {}), std::logic_error);
  EXPECT_THROW(scope.join(), std::logic_error);
}

TEST_F(TaskScopeTest, FailuresTimeoutsAndExitsRace) {
  auto pool = work_stealing_pool(2);
  for (int round = 0; round < static_cast<int>(scaled(5000)); ++round) {
    std::atomic<int> inside = 0;
    const auto work = [&](int number) {
      return [&, number, counted = std::shared_ptr<void>((++inside, nullptr), [&](void*) { --inside; })] {
        if ((round + number) % 7 == 0) throw Boom();
        if (number % 2 == 0) this_thread::sleep_for(20us);
      };
    };
    try {
      TaskScope scope({.policy = static_cast<JoinPolicy>(round % 3), .timeout = (round % 200) * 1us});
      for (int number = 0; number < 4; ++number) number < 2 ? scope.fork(work(number)) : scope.fork(work(number), pool);
      if (round % 5 != 0) scope.join();
    } catch (const std::runtime_error&) {
    }
    ASSERT_EQ(inside, 0);
  }
  pool.close();
  EXPECT_THAT(uncaught_.take(), testing::Each("boom"));
}

}  // namespace
}  // namespace bobbin::test
