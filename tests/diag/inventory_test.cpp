#include "diag/monitor/inventory.hpp"

#include <algorithm>
#include <thread>

#include <bobbin/pool/scheduled_thread_pool.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>
#include <bobbin/vthread/task_scope.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "trace/platform_threads.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using detail::ExecutorKind;

std::optional<detail::ExecutorReport> listed(const std::string& name) {
  for (const detail::ExecutorReport& report : detail::list_executors()) {
    if (report.info.name == name) return report;
  }
  return std::nullopt;
}

TEST(InventoryTest, ListsAPoolWithItsLimitsPolicyAndCountsUntilItIsDestroyed) {
  {
    ThreadPool made(
        {.name = "orders", .core_size = 2, .max_size = 3, .queue_capacity = 5, .on_rejection = DiscardPolicy()});
    ThreadPool pool = std::move(made);
    pool.submit([] {}).get();
    const auto [info, stats] = listed("orders").value();
    EXPECT_EQ(info.kind, ExecutorKind::kThreadPool);
    EXPECT_EQ(std::tuple(info.core_size, info.max_size, info.queue_capacity), std::tuple(2U, 3U, 5U));
    EXPECT_EQ(info.policy, detail::PolicyKind::kDiscard);
    EXPECT_EQ(stats.completed, 1U);
    pool.close();
    EXPECT_TRUE(listed("orders").value().info.is_terminated);
  }
  EXPECT_FALSE(listed("orders"));
}

TEST(InventoryTest, TellsTheKindsApartAndLeavesScopesOut) {
  const ScheduledThreadPool scheduled({.name = "scheduled", .threads = 2});
  const WorkStealingPool stealing({.name = "stealing", .parallelism = 3});
  const VirtualThreadExecutor tasks({.name = "tasks", .max_concurrency = 9});
  const TaskScope scope({.name = "scope"});
  static_cast<void>(common_pool());
  EXPECT_EQ(listed("scheduled").value().info.kind, ExecutorKind::kScheduled);
  EXPECT_EQ(listed("stealing").value().info.core_size, 3U);
  EXPECT_EQ(listed("tasks").value().info.max_size, 9U);
  EXPECT_EQ(listed("common").value().info.kind, ExecutorKind::kCommon);
  EXPECT_FALSE(listed("scope"));
}

TEST(InventoryTest, ListsASchedulerWithItsCarriers) {
  Scheduler scheduler(one_carrier());
  const auto spinner = scheduler.start(spin_until_stopped);
  ASSERT_TRUE(eventually([&] { return scheduler.stats().stuck_carriers == 1; }));
  const detail::SchedulerReport report = detail::list_schedulers().back();
  EXPECT_EQ(report.options.name, "solo");
  ASSERT_EQ(report.carriers.size(), 1U);
  EXPECT_EQ(report.carriers[0].name, "solo-1");
  EXPECT_STREQ(report.carriers[0].state, "stuck");
  EXPECT_GT(report.carriers[0].cpu_time.count(), 0);
}

TEST(InventoryTest, TheRecordsOfPlatformThreadsThatHaveEndedAreUsedAgain) {
  const std::uint64_t own = this_thread::id();
  const std::size_t before = detail::registered_threads().size();
  for (int i = 0; i < 600; ++i) std::thread([] { static_cast<void>(this_thread::id()); }).join();
  const std::vector<detail::RegisteredThread> after = detail::registered_threads();
  EXPECT_LT(after.size(), before + 300);
  EXPECT_EQ(std::ranges::count(after, own, &detail::RegisteredThread::id), 1);
}

}  // namespace
}  // namespace bobbin::test
