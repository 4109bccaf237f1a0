// An owner may destroy an executor once its work has run, though whoever set that work going has not returned. That may
// be somebody whom the owner cannot wait for, such as whoever completes the future before a stage.

#include <atomic>
#include <memory>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/bobbin.hpp>

#include "soak/faults/slow_motion.hpp"

namespace bobbin::soak {
namespace {

TEST(MayBeDestroyed, SchedulerOnceAThreadHasRun) {
  auto scheduler = std::make_unique<Scheduler>(SchedulerOptions{.carriers = 1});
  std::atomic<bool> has_run = false;
  // This keeps the carrier awake, so that it finds the new thread without being told.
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

}  // namespace
}  // namespace bobbin::soak
