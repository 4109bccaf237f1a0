#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

class RejectionTest : public FailsOnUncaught<testing::TestWithParam<std::string>> {
 protected:
  /// One thread, which is busy, and a queue that is full.
  ExecutorService full(RejectionPolicy policy, std::size_t capacity = 1) {
    auto service = GetParam() == "Pool"
                       ? ExecutorService(ThreadPool({.queue_capacity = capacity, .on_rejection = std::move(policy)}))
                       : VirtualThreadExecutor(
                             {.max_concurrency = 1, .queue_capacity = capacity, .on_rejection = std::move(policy)});
    hold_.occupy(service);
    if (capacity > 0) queued_ = service.submit([] { return 1; });
    return service;
  }

  Hold hold_;
  Future<int> queued_;
};

INSTANTIATE_TEST_SUITE_P(Every, RejectionTest, testing::Values("Pool", "PerTask"),
                         [](const auto& kind) { return kind.param; });

TEST_P(RejectionTest, AbortLeavesTheJobWithTheCaller) {
  auto service = full(AbortPolicy{});
  ManualExecutor other;
  auto future = supply_async([] { return 2; }, other.executor);
  EXPECT_THAT(thrown<Rejected>([&] { service.execute(std::move(other.jobs.front())); }),
              HasSubstr("full (1 of 1 queued, 1 of 1 threads busy)"));
  other.run_all();
  EXPECT_EQ(future.get(), 2);
  hold_.release();
}

TEST_P(RejectionTest, CallerRunsUntilTheShutdown) {
  auto service = full(CallerRunsPolicy{});
  EXPECT_EQ(service.submit(this_thread::id).get(), this_thread::id());
  EXPECT_THROW(service.execute([] { throw Boom(); }), Boom);
  EXPECT_EQ(error_of(service.submit([] { throw Boom(); })), "boom");
  while_stopped([&] { EXPECT_EQ(error_of(service.submit(sleep_until_stopped)), "cancelled"); });
  EXPECT_EQ(service.stats().completed, 0U);
  service.shutdown();
  EXPECT_THROW(service.submit([] { ADD_FAILURE(); }).get(), Rejected);
  hold_.release();
}

TEST_P(RejectionTest, DiscardFailsTheFutureAtOnceAndIsCountedNotPrinted) {
  auto service = full(DiscardPolicy{});
  service.execute([] { ADD_FAILURE(); });
  service.submit([] { ADD_FAILURE(); });
  auto dropped = service.submit([] { ADD_FAILURE(); });
  EXPECT_EQ(dropped.state(), kFailed);
  EXPECT_THROW(dropped.get(), Rejected);
  EXPECT_EQ(service.stats().rejected, 3U);
  hold_.release();
  EXPECT_EQ(queued_.get(), 1);
}

TEST_P(RejectionTest, DiscardOldestEvictsUntilTheShutdown) {
  auto service = full(DiscardOldestPolicy{});
  auto newer = service.submit([] { return 2; });
  EXPECT_EQ(queued_.state(), kFailed);
  EXPECT_THAT(error_of(queued_), HasSubstr("a newer one"));
  service.shutdown();
  EXPECT_THROW(service.submit([] {}).get(), Rejected);
  EXPECT_EQ(service.stats().rejected, 2U);
  hold_.release();
  EXPECT_EQ(newer.get(), 2);
}

TEST_P(RejectionTest, DiscardOldestWithoutAQueueDropsTheNewTask) {
  auto service = full(DiscardOldestPolicy{}, 0);
  EXPECT_THROW(service.submit([] {}).get(), Rejected);
  hold_.release();
}

TEST_P(RejectionTest, BlockWaitsForRoomOrTheTimeoutOrAStopOrTheShutdown) {
  ManualClock clock;
  auto service = full(BlockPolicy{10s});
  auto submitters = virtual_thread_per_task_executor();
  const auto blocked = [&] {
    auto submitter = submitters.submit([&] { service.execute([] {}); });
    clock.wait_for_timers(1);
    return submitter;
  };
  auto timed_out = blocked();
  clock.advance(10s);
  EXPECT_THAT(error_of(timed_out), HasSubstr("it is full"));
  blocked().cancel_and_wait();
  auto admitted = blocked();
  queued_.cancel();
  admitted.get();
  auto too_late = blocked();
  service.shutdown();
  EXPECT_THAT(error_of(too_late), HasSubstr("shut down"));
  hold_.release();
}

TEST_P(RejectionTest, BlockLetsEveryProducerThroughAHandOff) {
  auto service = full(BlockPolicy{}, 0);
  hold_.release();
  std::atomic<int> done = 0;
  auto producers = fixed_thread_pool(4);
  for (int i = 0; i < 400; ++i) producers.execute([&] { service.execute([&] { ++done; }); });
  producers.close();
  service.close();
  EXPECT_EQ(done, 400);
}

TEST_P(RejectionTest, AHandlerMayRunKeepDropOrThrow) {
  std::function<void(Job&)> choice;
  auto service = full([&](Job job) { choice(job); });
  choice = [](Job& job) { job(); };
  EXPECT_EQ(service.submit([] { return 2; }).get(), 2);

  Job kept;
  choice = [&](Job& job) { kept = std::move(job); };
  auto later = service.submit([] { return 3; });
  EXPECT_EQ(later.state(), kPending);
  kept();
  EXPECT_EQ(later.get(), 3);

  choice = [](Job&) {};
  EXPECT_THROW(service.submit([] {}).get(), Rejected);
  choice = [](Job&) { throw Boom(); };
  EXPECT_THROW(service.execute([] {}), Boom);
  hold_.release();
}

TEST_P(RejectionTest, ARejectedTaskCancelsTheRestOfAnInvocation) {
  auto service = full(AbortPolicy{}, 2);
  const std::vector<std::function<void()>> tasks(2, [] { ADD_FAILURE(); });
  EXPECT_THROW(service.invoke_all(tasks), Rejected);
  EXPECT_THROW(service.invoke_any(tasks), Rejected);
  EXPECT_EQ(service.stats().queued, 1U);
  hold_.release();
}

TEST(PriorityEvictionTest, TheOldestOfTheLowestPriorityGoes) {
  Hold hold;
  ThreadPool pool({.queue_capacity = 2, .on_rejection = DiscardOldestPolicy{}});
  hold.occupy(pool);
  auto urgent = pool.submit([] {}, Priority{1});
  auto usual = pool.submit([] {});
  EXPECT_THROW(pool.submit([] {}, Priority{-1}).get(), Rejected);
  pool.execute([] {});
  EXPECT_THROW(usual.get(), Rejected);
  hold.release();
  urgent.get();
}

}  // namespace
}  // namespace bobbin::test
