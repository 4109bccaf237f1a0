#include <malloc.h>

#include <numeric>
#include <thread>

#include "support/event_log.hpp"
#include "support/no_room_for_threads.hpp"
#include "support/process.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class StealingTest : public FailsOnUncaught<> {
 protected:
  static long fib(int n) {
    if (n < 2) return n;
    auto first = fork([n] { return fib(n - 1); });
    const long second = fib(n - 2);
    return first.join() + second;
  }

  /// Keeps the calling worker busy without counting as blocked.
  static void spin_until(const std::atomic<bool>& flag) {
    while (!flag) std::this_thread::yield();
  }

  Hold hold_;
  Journal<int> order_;
};

TEST_F(StealingTest, RecursionCompletesAtAnyParallelismWithoutSpares) {
  for (const std::size_t parallelism : {1, 2, 8}) {
    WorkStealingPool pool({.parallelism = parallelism, .max_spares = 0});
    for (int round = 0; round < 5; ++round) EXPECT_EQ(pool.submit([] { return fib(20); }).get(), 6765);
  }
}

TEST_F(StealingTest, ForksFromOutsideGoToTheCommonPool) {
  std::atomic<bool> ran = false;
  auto task = fork([&] {
    ran = true;
    return this_thread::name();
  });
  spin_until(ran);
  EXPECT_THAT(task.join(), testing::StartsWith("common-thread-"));
  EXPECT_THROW(task.join(), std::logic_error);
  EXPECT_EQ(fib(15), 610);
  start_virtual_thread([] { EXPECT_EQ(fib(15), 610); }).join();
}

TEST_F(StealingTest, AJoinRunsOnlyItsOwnForkAndAThiefTakesTheOldest) {
  const auto fork_three = [&](bool awaits_thief) {
    std::atomic<bool> all_forked = false;
    std::atomic<bool> last_ran = !awaits_thief;
    auto first = fork([&] {
      spin_until(all_forked);
      order_.add(1);
    });
    auto second = fork(order_.adder(2));
    auto third = fork([&] {
      order_.add(3);
      last_ran = true;
    });
    all_forked = true;
    spin_until(last_ran);
    first.join();
    order_.add(0);
  };
  work_stealing_pool(1).submit([&] { fork_three(false); }).get();
  EXPECT_THAT(order_.take(), ElementsAre(1, 0, 3, 2));
  work_stealing_pool(2).submit([&] { fork_three(true); }).get();
  EXPECT_THAT(order_.take(), ElementsAre(1, 2, 3, 0));
}

TEST_F(StealingTest, AJoinerRunsWhatItsThiefHasForked) {
  WorkStealingPool pool({.parallelism = 2, .max_spares = 0});
  const auto root = [&] {
    std::atomic<bool> inner_is_forked = false;
    std::atomic<bool> inner_ran = false;
    auto stolen = fork([&] {
      auto inner = fork([&] {
        inner_ran = true;
        return this_thread::id();
      });
      inner_is_forked = true;
      spin_until(inner_ran);
      return inner.join();
    });
    spin_until(inner_is_forked);
    return stolen.join() == this_thread::id();
  };
  EXPECT_TRUE(pool.submit(root).get());
}

TEST_F(StealingTest, ForksCanBeStolenDuringAWaitAndAfterOne) {
  const auto root = [&] {
    for (int round = 0; round < 3; ++round) {
      Gate ran;
      auto task = fork([&] { ran.open(); });
      ran.wait();
      this_thread::sleep_for(1ms);
    }
  };
  work_stealing_pool(1).submit(root).get();
}

TEST_F(StealingTest, MoreForksThanADequeHoldsAllRun) {
  std::atomic<int> runs = 0;
  const auto count = [&] { ++runs; };
  const auto root = [&] {
    std::deque<ForkedTask<std::function<void()>>> forks;
    for (int i = 0; i < 3000; ++i) forks.emplace_back(count);
  };
  for (const std::size_t parallelism : {1, 2}) work_stealing_pool(parallelism).submit(root).get();
  EXPECT_EQ(runs, 6000);
}

TEST_F(StealingTest, AStolenForkSharesItsForkersStopAndScopedValuesAndRethrows) {
  auto pool = work_stealing_pool(2);
  const ScopedValue<int> request;
  Sleeper sleeper;
  const auto root = [&] {
    auto sleeping = fork([&] {
      order_.add(request.get());
      sleeper.task()();
    });
    sleeper.begun.wait();
    auto unjoined = fork([] { throw Boom("unjoined"); });
    EXPECT_THROW(fork([] { throw Boom(); }).join(), Boom);
    EXPECT_THROW(sleeping.join(), Cancelled);
  };
  auto task = request.where(7, [&] { return pool.submit(root); });
  sleeper.begun.wait();
  task.cancel_and_wait();
  EXPECT_THAT(order_.take(), ElementsAre(7));
  EXPECT_THAT(uncaught_.take(), ElementsAre("unjoined"));
}

TEST_F(StealingTest, AForkFromOutsideSharesItsForkersScopedValues) {
  const ScopedValue<int> request;
  std::atomic<bool> began = false;
  const auto outsider = [&] {
    auto task = fork([&] {
      began = true;
      return request.get();
    });
    spin_until(began);
    return task.join();
  };
  EXPECT_EQ(request.where(7, outsider), 7);
}

TEST_F(StealingTest, AForkJoinedUnderAnotherBindingKeepsItsOwn) {
  const ScopedValue<int> request;
  const auto root = [&] {
    auto task = fork([&] { return request.is_bound(); });
    return request.where(1, [&] { return task.join(); });
  };
  EXPECT_FALSE(work_stealing_pool(1).submit(root).get());
}

TEST_F(StealingTest, WaitsAndManagedBlocksAddSparesUpToTheLimit) {
  WorkStealingPool pool({.parallelism = 1, .max_spares = 2, .keep_alive = 10ms});
  std::atomic<bool> released = false;
  hold_.occupy(pool);
  pool.execute([&] { managed_block([&] { managed_block([&] { spin_until(released); }); }); });
  EXPECT_THAT(error_of(pool.submit([] { managed_block([] {}); })), HasSubstr("no spare left"));
  hold_.occupy(pool);
  auto queued = pool.submit([] {});
  EXPECT_FALSE(queued.wait_for(5ms));
  EXPECT_EQ(pool.stats().threads, 3U);
  released = true;
  queued.get();
  hold_.release();
  EXPECT_TRUE(eventually([&] { return pool.stats().threads == 0; }));
  EXPECT_EQ(pool.submit([] { return 1; }).get(), 1);
}

TEST_F(StealingTest, ASpareThatCouldNotStartIsTriedAgain) {
  auto pool = work_stealing_pool(1);
  pool.submit([] {}).get();
  Future<int> outer;
  {
    const NoRoomForThreads shortage;
    outer = pool.submit([&] { return pool.submit([] { return 1; }).get(); });
    EXPECT_FALSE(outer.wait_for(30ms));
  }
  EXPECT_EQ(outer.get(), 1);
}

TEST_F(StealingTest, AForkTakesNothingFromTheHeap) {
  set_variable("BOBBIN_CONTROL", "off");  // the control thread allocates as it starts
  const auto root = [] {
    const std::array<char, 4096> capture{};  // too large for the block cache
    const std::size_t before = mallinfo2().uordblks;
    auto task = fork([capture] { return capture[0]; });
    return mallinfo2().uordblks - before;
  };
  std::atomic<bool> is_submitted = false;
  auto pool = work_stealing_pool(1);
  auto taken = pool.submit([&] {
    spin_until(is_submitted);  // from then on, nobody else allocates
    return root();
  });
  is_submitted = true;
  EXPECT_EQ(taken.get(), 0U);
}

TEST_F(StealingTest, TheCommonPoolIsIdleOnlyOnceItsTasksHaveRun) {
  for (int round = 0; round < 300; ++round) {
    bool has_run = false;
    common_pool().execute([&] { has_run = true; });
    EXPECT_FALSE(common_pool().await_termination(1h));
    ASSERT_TRUE(has_run);
  }
}

TEST_F(StealingTest, AManagedBlockJustBlocksElsewhereOrIfSaturationIsAllowed) {
  EXPECT_EQ(managed_block([] { return 1; }), 1);
  WorkStealingPool pool({.parallelism = 1, .max_spares = 0, .on_saturation = OnSaturation::kBlock});
  EXPECT_EQ(pool.submit([] { return managed_block([] { return 2; }); }).get(), 2);
}

TEST_F(StealingTest, SizesFollowTheCpusAndNonsenseNamesTheField) {
  EXPECT_EQ(work_stealing_pool().parallelism(), usable_cpus());
  EXPECT_EQ(common_pool().parallelism(), std::max<std::size_t>(usable_cpus() - 1, 1));
  for (const std::size_t parallelism : {0, 32'768}) {
    EXPECT_THAT(thrown<std::invalid_argument>([&] { static_cast<void>(work_stealing_pool(parallelism)); }),
                HasSubstr("parallelism"));
  }
}

TEST_F(StealingTest, TheCommonPoolIgnoresShutdownAndReportsBlocking) {
  EventLog log;
  auto blocked = supply_async(hold_.task());
  const Event event = log.await([](const Event& any) { return any.kind == EventKind::kCommonPoolBlocked; });
  EXPECT_EQ(event.reason, "waiting for a latch");
  common_pool().close();
  EXPECT_THAT(common_pool().shutdown_now(), IsEmpty());
  EXPECT_FALSE(common_pool().is_shutdown());
  EXPECT_EQ(supply_async([] { return 1; }).get(), 1);
  hold_.release();
  EXPECT_FALSE(common_pool().await_termination(1h));
  EXPECT_EQ(blocked.state(), kSucceeded);
}

TEST_F(StealingTest, ParallelForVisitsEachIndexOnce) {
  std::vector<int> visits(10'001);
  parallel_for(-5000, 5001, [&](int index) { ++visits[index + 5000]; });
  work_stealing_pool(3).submit([&] { parallel_for(visits, [](int& count) { ++count; }, {.grain = 1}); }).get();
  parallel_for(3, 3, [](int) { ADD_FAILURE(); });
  EXPECT_THAT(visits, testing::Each(2));
}

TEST_F(StealingTest, AFailureStopsTheRestOfAParallelFor) {
  Sleeper sleeper;
  const auto body = [&](int index) {
    if (index == 1) sleeper.task()();
    sleeper.begun.wait();
    throw Boom();
  };
  EXPECT_THROW(parallel_for(0, 2, body), Boom);
  EXPECT_TRUE(sleeper.unwound.is_open());
  while_stopped([] { EXPECT_THROW(parallel_for(0, 9, [](int) { ADD_FAILURE(); }), Cancelled); });
}

}  // namespace
}  // namespace bobbin::test
