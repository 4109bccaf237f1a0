// Allocations that fail where bobbin has no caller to throw to.

#include <array>
#include <chrono>
#include <functional>
#include <new>
#include <optional>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/bobbin.hpp>

#include "soak/faults/injector.hpp"

namespace bobbin::soak {
namespace {

using namespace std::chrono_literals;

void run_out_of_memory() {
  FaultRates rates{};
  rates[kAllocation] = 1;
  set_fault_rates(rates);
}

void regain_memory() { set_fault_rates({}); }

void without_memory(const std::function<void()>& step) {
  run_out_of_memory();
  try {
    step();
  } catch (...) {
    regain_memory();
    throw;
  }
  regain_memory();
}

void sleep_until_stopped() { this_thread::sleep_until(kNever); }

TEST(WithoutMemory, BrokenPromiseFailsItsFuture) {
  std::optional<Promise<void>> promise(std::in_place);
  Future<void> future = promise->get_future();
  without_memory([&] { promise.reset(); });
  EXPECT_THROW(future.get(), std::bad_alloc);
}

TEST(WithoutMemory, StageStopsWithTheTaskThatRunsIt) {
  Latch attached(1);
  Latch running(1);
  ThreadPool pool = fixed_thread_pool(1);
  const auto task = [&] {
    attached.wait();
    run_out_of_memory();
  };
  Future<void> stage = pool.submit(task).then_apply([&] {
    regain_memory();
    running.count_down();
    sleep_until_stopped();
  });
  attached.count_down();
  running.wait();
  pool.shutdown_now();
  EXPECT_THROW(stage.get(), Cancelled);
}

TEST(WithoutMemory, WaitingForCancelledChainThrows) {
  const Promise<void> promise;
  const Future<void> stage = promise.get_future().then_apply([] {});
  EXPECT_THROW(without_memory([&] { stage.cancel_and_wait(); }), std::bad_alloc);
  EXPECT_EQ(stage.state(), FutureState::kCancelled);
}

TEST(WithoutMemory, WorkStealingPoolFailsTaskThatGetsNoThread) {
  WorkStealingPool pool = work_stealing_pool(1);
  auto task = detail::make_task([] {});
  without_memory([&] { pool.execute(std::move(task.job)); });
  EXPECT_THROW(task.future.get(), std::bad_alloc);
  EXPECT_EQ(pool.submit([] { return 1; }).get(), 1);
}

// The factory queues a task behind the thread that it then fails to make.
template <class Pool, class Options>
void expect_stranded_task_to_fail() {
  std::optional<Pool> pool;
  Future<void> stranded;
  const auto factory = [&](const std::function<void()>& /*worker*/) -> std::thread {
    stranded = pool->submit([] {});
    run_out_of_memory();
    throw std::bad_alloc();
  };
  pool.emplace(Options{.thread_factory = factory});
  try {
    pool->execute([] {});
  } catch (const std::bad_alloc&) {
  }
  regain_memory();
  ASSERT_EQ(stranded.state(), FutureState::kFailed);
  EXPECT_THROW(stranded.get(), std::bad_alloc);
}

TEST(WithoutMemory, ThreadPoolFailsStrandedTask) { expect_stranded_task_to_fail<ThreadPool, ThreadPoolOptions>(); }

TEST(WithoutMemory, ScheduledPoolFailsStrandedTask) {
  expect_stranded_task_to_fail<ScheduledThreadPool, ScheduledThreadPoolOptions>();
}

TEST(WithoutMemory, StaleTaskIsShed) {
  ManualClock clock;
  Latch gate(1);
  ThreadPool pool({.max_queue_delay = 1s});
  pool.execute([&] { gate.wait(); });
  Future<void> stale = pool.submit([] {});
  clock.advance(2s);
  without_memory([&] {
    gate.count_down();
    stale.wait();
  });
  EXPECT_THROW(stale.get(), std::bad_alloc);
}

TEST(WithoutMemory, EvictedTaskFailsAndMakesRoom) {
  Latch gate(1);
  ThreadPool pool({.queue_capacity = 1, .on_rejection = DiscardOldestPolicy{}});
  pool.execute([&] { gate.wait(); });
  Future<void> oldest = pool.submit([] {});
  auto newest = detail::make_task([] {});
  EXPECT_NO_THROW(without_memory([&] { pool.execute(std::move(newest.job)); }));
  gate.count_down();
  EXPECT_THROW(oldest.get(), std::bad_alloc);
  newest.job = {};
  EXPECT_NO_THROW(newest.future.get());
}

// Only a task with a priority needs memory to queue.
TEST(WithoutMemory, BlockedSubmitterThatThrowsWakesTheNext) {
  ManualClock clock;
  Latch first_gate(1);
  Latch second_gate(1);
  ThreadPool pool({.queue_capacity = 1, .on_rejection = BlockPolicy{1h}});
  pool.execute([&] { first_gate.wait(); });
  pool.execute([&] { second_gate.wait(); });
  std::thread urgent([&] { EXPECT_THROW(pool.execute([] {}, Priority{1}), std::bad_alloc); });
  clock.wait_for_timers(1);
  std::thread plain([&] { pool.execute([] {}); });
  clock.wait_for_timers(2);
  without_memory([&] {
    first_gate.count_down();
    plain.join();
  });
  urgent.join();
  second_gate.count_down();
}

TEST(WithoutMemory, LimitedExecutorFailsTaskThatGetsNoThread) {
  Latch gate(1);
  VirtualThreadExecutor executor({.max_concurrency = 1});
  executor.execute([&] { gate.wait(); });
  Future<void> queued = executor.submit([] {});
  without_memory([&] {
    gate.count_down();
    queued.wait();
  });
  EXPECT_THROW(queued.get(), std::bad_alloc);
  EXPECT_EQ(executor.stats().rejected, 1);
  EXPECT_EQ(executor.submit([] { return 1; }).get(), 1);
}

// The second task queues while the first holds the only place, and its turn comes as the first is refused a stack.
TEST(WithoutMemory, StageClosesLimitedExecutorInsideRefusedSubmit) {
  Scheduler scheduler;
  VirtualThreadExecutor executor({.max_concurrency = 1, .thread = {.stack_size = 1U << 25U}, .scheduler = &scheduler});
  Future<void> stage;
  const EventSubscription subscription({EventKind::kVirtualThreadSubmitFailed}, [&](const Event& /*event*/) {
    stage = executor.submit([] {}).exceptionally([&](const std::exception_ptr& /*error*/) {
      regain_memory();
      executor.close();
    });
    run_out_of_memory();
  });
  FaultRates rates{};
  rates[kMmap] = 1;
  set_fault_rates(rates);
  EXPECT_THROW(executor.execute([] {}), Rejected);
  regain_memory();
  ASSERT_TRUE(stage.valid());
  EXPECT_NO_THROW(stage.get());
  EXPECT_TRUE(executor.is_terminated());
}

TEST(WithoutMemory, UnwindingExecutorCancelsItsTasks) {
  Future<void> queued;
  try {
    ThreadPool pool = fixed_thread_pool(1);
    pool.execute(sleep_until_stopped);
    queued = pool.submit([] {});
    run_out_of_memory();
    throw std::bad_alloc();
  } catch (const std::bad_alloc&) {
    regain_memory();
  }
  EXPECT_EQ(queued.state(), FutureState::kCancelled);
}

TEST(WithoutMemory, UnwindingExecutorStopsItsTasksBeforeItDropsOne) {
  Latch running(1);
  Latch stopped(1);
  Future<void> stage;
  try {
    ThreadPool pool = fixed_thread_pool(1);
    pool.execute([&] {
      running.count_down();
      EXPECT_THROW(sleep_until_stopped(), Cancelled);
      stopped.count_down();
    });
    stage = pool.submit([] {}).exceptionally([&](const std::exception_ptr& /*error*/) {
      regain_memory();
      stopped.wait();
    });
    running.wait();
    run_out_of_memory();
    throw std::bad_alloc();
  } catch (const std::bad_alloc&) {
    regain_memory();
  }
  EXPECT_EQ(stage.state(), FutureState::kSucceeded);
}

TEST(WithoutMemory, ExecutorOfStoppedTaskCancelsItsTasks) {
  std::optional pool = fixed_thread_pool(1);
  pool->execute(sleep_until_stopped);
  const Future<void> queued = pool->submit([] {});
  with_timeout(0s, [&] { without_memory([&] { pool.reset(); }); });
  EXPECT_EQ(queued.state(), FutureState::kCancelled);
}

TEST(WithoutMemory, BatchWaitsForItsStragglers) {
  Latch running(1);
  bool has_unwound = false;
  const auto straggler = [&] {
    running.count_down();
    try {
      sleep_until_stopped();
    } catch (const Cancelled&) {
      has_unwound = true;
    }
  };
  const auto winner = [&] {
    running.wait();
    run_out_of_memory();
  };
  ThreadPool pool = fixed_thread_pool(2);
  pool.invoke_any(std::array<std::function<void()>, 2>{straggler, winner});
  regain_memory();
  EXPECT_TRUE(has_unwound);
}

}  // namespace
}  // namespace bobbin::soak
