// An owner may destroy an executor once its work has run, even if the call that started the work has not returned. The
// owner cannot always wait for that call: it may be on whichever thread completes the future before an async stage.

#include <atomic>
#include <memory>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/bobbin.hpp>

#include "soak/faults/injector.hpp"

namespace bobbin::soak {
namespace {

TEST(MayBeDestroyed, SchedulerOnceAThreadHasRun) {
  auto scheduler = std::make_unique<Scheduler>(SchedulerOptions{.carriers = 1});
  std::atomic<bool> has_run = false;
  // This keeps the carrier awake, so that it finds the new thread without a wake-up.
  VirtualThread busy = scheduler->start([&] {
    while (!has_run) this_thread::yield();
  });
  const std::jthread starter([&, &shared = *scheduler] {
    go_in_slow_motion();
    shared.start([&] { has_run = true; }).detach();
  });
  busy.join();
  EXPECT_EQ(scheduler->stats().threads_started, 2U);
  scheduler.reset();
}

TEST(MayBeDestroyed, PoolOnceAResizeHasGotAJobRun) {
  auto pool = std::make_unique<ThreadPool>(ThreadPoolOptions{.core_size = 1});
  Latch overtaken(1);
  pool->execute([&] { overtaken.wait(); });
  pool->execute([&] { overtaken.count_down(); });
  const std::jthread resizer([&shared = *pool] {
    go_in_slow_motion();
    shared.resize(3, 3);
  });
  overtaken.wait();
  EXPECT_GT(pool->stats().largest_threads, 1U);
  pool.reset();
}

struct Service {
  const char* name;
  std::unique_ptr<ExecutorService> (*make)();
};

class ServiceMayBeDestroyed : public testing::TestWithParam<Service> {
 protected:
  // The destructor runs as soon as `has_run_` opens.
  template <class Act>
  void destroy_while(Act act) {
    const std::jthread outsider([&, &shared = *service_] {
      go_in_slow_motion();
      act(shared);
    });
    has_run_.wait();
    EXPECT_EQ(service_->stats().rejected, 0U);
    service_.reset();
  }

  std::unique_ptr<ExecutorService> service_ = GetParam().make();
  Latch has_run_{1};
};

TEST_P(ServiceMayBeDestroyed, OnceItsFirstJobHasRun) {
  destroy_while([&](ExecutorService& shared) { shared.execute([&] { has_run_.count_down(); }); });
}

TEST_P(ServiceMayBeDestroyed, OnceAnIdleWorkerHasRunATask) {
  service_->submit([] {}).get();
  destroy_while([&](ExecutorService& shared) { static_cast<void>(shared.submit([&] { has_run_.count_down(); })); });
}

TEST_P(ServiceMayBeDestroyed, OnceAShutdownHasStoppedItsTask) {
  Latch has_started(1);
  service_->execute([&] {
    has_started.count_down();
    EXPECT_THROW(Latch(1).wait(), Cancelled);
    has_run_.count_down();
  });
  has_started.wait();
  destroy_while([](ExecutorService& shared) { shared.shutdown_now(); });
}

TEST_P(ServiceMayBeDestroyed, OnceACancelHasStoppedItsTask) {
  Latch has_started(1);
  Future<void> task = service_->submit([&] {
    has_started.count_down();
    EXPECT_THROW(Latch(1).wait(), Cancelled);
    has_run_.count_down();
  });
  has_started.wait();
  destroy_while([&](ExecutorService&) { task.cancel(); });
}

template <class Kind, class Options>
std::unique_ptr<ExecutorService> make(Options options) {
  return std::make_unique<Kind>(std::move(options));
}

INSTANTIATE_TEST_SUITE_P(
    Each, ServiceMayBeDestroyed,
    testing::Values(
        Service{"Pool", [] { return make<ThreadPool>(ThreadPoolOptions{.core_size = 1}); }},
        Service{"Cached",
                [] { return make<ThreadPool>(ThreadPoolOptions{.core_size = 0, .max_size = 4, .queue_capacity = 0}); }},
        Service{"Stealing", [] { return make<WorkStealingPool>(WorkStealingPoolOptions{.parallelism = 2}); }},
        Service{"Scheduled", [] { return make<ScheduledThreadPool>(ScheduledThreadPoolOptions{}); }},
        Service{"PerTask", [] { return make<VirtualThreadExecutor>(VirtualThreadExecutorOptions{}); }},
        Service{"Limited",
                [] { return make<VirtualThreadExecutor>(VirtualThreadExecutorOptions{.max_concurrency = 1}); }}),
    [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace bobbin::soak
