#include <set>
#include <thread>

#include "support/process.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

TEST(PerTaskTest, NeverReusesAThreadEvenUnderALimit) {
  auto executor = virtual_thread_per_task_executor({.max_concurrency = 3, .thread = {.name = "call"}});
  ThreadLocal<int> uses;
  std::atomic<int> inside = 0;
  const auto task = [&] {
    EXPECT_LE(++inside, 3);
    EXPECT_TRUE(this_thread::is_virtual());
    EXPECT_EQ(this_thread::name(), "call");
    EXPECT_EQ(++uses.get(), 1);
    this_thread::yield();
    --inside;
    return this_thread::id();
  };
  std::set<std::uint64_t> ids;
  for (auto& id : executor.invoke_all(std::vector(200, task))) ids.insert(id.get());
  EXPECT_EQ(ids.size(), 200U);
}

TEST(PerTaskTest, WithoutALimitNothingQueuesAndShutdownNowStopsAll) {
  auto executor = virtual_thread_per_task_executor();
  for (int i = 0; i < 100; ++i) executor.execute(sleep_until_stopped);
  EXPECT_EQ(executor.stats().threads, 100U);
  EXPECT_THAT(executor.shutdown_now(), IsEmpty());
  executor.close();
  EXPECT_EQ(executor.stats().cancelled, 100U);
}

TEST(PerTaskTest, WithoutALimitTheCountsAndThePeakAreExact) {
  auto executor = virtual_thread_per_task_executor();
  for (int i = 0; i < 100; ++i) executor.submit([] {}).get();
  EXPECT_EQ(executor.stats().largest_threads, 1U);
  for (const std::size_t wave : {100, 30, 101}) {
    Gate gate;
    std::vector<Future<void>> tasks(wave);
    for (Future<void>& task : tasks) task = executor.submit([&] { gate.wait(); });
    EXPECT_EQ(executor.stats().active, wave);
    gate.open();
    for (Future<void>& task : tasks) task.get();
  }
  EXPECT_EQ(error_of(executor.submit([] { throw Boom(); })), "boom");
  executor.close();
  EXPECT_THROW(executor.execute([] {}), Rejected);
  const ExecutorStats stats = executor.stats();
  EXPECT_THAT((std::vector{stats.submitted, stats.completed, stats.failed, stats.rejected}),
              ElementsAre(332, 332, 1, 1));
  EXPECT_THAT((std::vector{stats.threads, stats.largest_threads, stats.active}), ElementsAre(0, 101, 0));
}

TEST(PerTaskTest, WithoutALimitItNeverLooksIdleWhileEachTaskSubmitsTheNext) {
  auto executor = virtual_thread_per_task_executor({.on_rejection = DiscardPolicy{}});
  const std::function<void()> relay = [&] { executor.execute(relay); };
  relay();
  std::size_t least_active = 1;
  for (ExecutorStats stats; stats.completed < scaled(20'000); std::this_thread::yield()) {
    stats = executor.stats();
    least_active = std::min(least_active, stats.active);
  }
  executor.close();
  EXPECT_EQ(least_active, 1U);
}

TEST(PerTaskTest, WithoutALimitClosingWaitsForEveryTaskThatGotIn) {
  for (int round = 0; round < 50; ++round) {
    auto executor = virtual_thread_per_task_executor({.on_rejection = DiscardPolicy{}});
    std::atomic<std::uint64_t> ran = 0;
    const auto flood = [&] {
      for (int i = 0; i < 40; ++i) executor.execute([&] { ++ran; });
    };
    std::jthread submitter(flood);
    executor.execute(flood);
    executor.close();
    const std::uint64_t ran_by_close = ran;
    submitter.join();
    EXPECT_EQ(executor.stats().submitted, ran_by_close + 1);
    EXPECT_EQ(executor.stats().rejected, 80 - ran_by_close);
  }
}

TEST(PerTaskTest, WithoutALimitItsOwnTaskMayDestroyItAndItGoesWithTheLast) {
  const auto capture = std::make_shared<int>();
  auto executor =
      std::make_unique<VirtualThreadExecutor>(VirtualThreadExecutorOptions{.on_rejection = [capture](Job /*job*/) {}});
  Gate submitted;
  auto stage = executor->submit([&] { submitted.wait(); }).then_apply([&] { executor.reset(); });
  submitted.open();
  stage.get();
  EXPECT_TRUE(eventually([&] { return capture.use_count() == 1; }));
}

TEST(PerTaskTest, ASlotIsFreeBeforeItsFutureSettles) {
  auto executor = virtual_thread_per_task_executor({.max_concurrency = 1, .queue_capacity = 0});
  for (int i = 0; i < 500; ++i) ASSERT_EQ(executor.submit([i] { return i; }).get(), i);
}

TEST(PerTaskTest, UsesItsSchedulerAndRefusesNonsense) {
  Scheduler scheduler({.carriers = 1});
  virtual_thread_per_task_executor({.scheduler = &scheduler}).execute([] {});
  EXPECT_EQ(scheduler.stats().threads_started, 1U);
  const auto error_for = [](VirtualThreadExecutorOptions options) {
    return thrown<std::invalid_argument>([&] { const VirtualThreadExecutor executor(std::move(options)); });
  };
  EXPECT_THAT(error_for({.max_concurrency = 0}), HasSubstr("max_concurrency"));
  EXPECT_THAT(error_for({.thread = {.stack_size = SIZE_MAX}}), HasSubstr("stack_size"));
}

TEST(PerTaskTest, AMillionTasksAgainstACapTakeFlatMemory) {
  Hold hold;
  auto executor = virtual_thread_per_task_executor(
      {.max_concurrency = 200, .queue_capacity = 1000, .on_rejection = DiscardPolicy{}});
  hold.occupy(executor, 200);
  const std::size_t tasks = scaled(1'000'000);
  const std::size_t before = resident_bytes();
  for (std::size_t i = 0; i < tasks; ++i) executor.execute([] {});
  if (!detail::kSanitized) {
    EXPECT_LT(resident_bytes(), before + (4U << 20U));
  }
  hold.release();
  executor.close();
  EXPECT_EQ(executor.stats().completed, 1200U);
  EXPECT_EQ(executor.stats().rejected, tasks - 1000);
  EXPECT_EQ(executor.stats().largest_threads, 200U);
}

}  // namespace
}  // namespace bobbin::test
