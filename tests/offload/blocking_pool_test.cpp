#include "offload/blocking_pool.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <string>
#include <system_error>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/timer/manual_clock.hpp>

#include "support/gate.hpp"
#include "support/no_room_for_threads.hpp"
#include "support/waiting.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

// A pool is never destroyed, since nobody joins its threads.
BlockingPool& new_pool(std::size_t max_threads, Duration keep_alive = 1ms, SoftLimit::Growth growth = {}) {
  static auto* const pools = new std::deque<BlockingPool>;
  return pools->emplace_back("test-pool", SoftLimit(max_threads, growth), keep_alive);
}

void post_to(BlockingPool& pool, std::function<void()> body) {
  OwnedWork work = make_work(std::move(body));
  pool.post(*work);
  std::ignore = work.release();
}

TEST(BlockingPoolTest, WorkBeyondTheLimitRunsInOrder) {
  BlockingPool& pool = new_pool(1);
  test::Gate released;
  test::Gate done;
  std::string order;
  post_to(pool, [&] { released.wait(); });
  post_to(pool, [&] { order += "a"; });
  post_to(pool, [&] { order += "b"; });
  post_to(pool, [&] { done.open(); });
  released.open();
  done.wait();
  EXPECT_EQ(order, "ab");
}

TEST(BlockingPoolTest, ASoftLimitRisesWhileAllThatRunWaitForWorkThatIsQueued) {
  BlockingPool& pool = new_pool(2, 1ms, {.step = 1, .interval = 1ms});
  test::Gate released;
  std::atomic<int> finished = 0;
  for (int waiter = 0; waiter < 4; ++waiter) {
    post_to(pool, [&] {
      released.wait();
      ++finished;
    });
  }
  post_to(pool, [&] {
    released.open();
    ++finished;
  });
  EXPECT_TRUE(test::eventually([&] {
    static_cast<void>(pool.grow_if_stalled());
    return finished == 5;
  }));
}

TEST(BlockingPoolTest, AnIdleThreadEndsInRealTime) {
  const ManualClock clock;
  std::atomic<pid_t> thread{0};
  post_to(new_pool(1), [&] { thread = gettid(); });
  EXPECT_TRUE(test::eventually(
      [&] { return thread != 0 && access(("/proc/self/task/" + std::to_string(thread)).c_str(), F_OK) != 0; }));
}

TEST(BlockingPoolTest, WorkThatComesAsTheLastThreadEndsIsRun) {
  BlockingPool& pool = new_pool(1, 20us);
  int runs = 0;
  for (int round = 0; round < 300; ++round) {
    test::Gate done;
    post_to(pool, [&] {
      ++runs;
      done.open();
    });
    done.wait();
    std::this_thread::sleep_for(round * 200ns);
  }
  EXPECT_EQ(runs, 300);
}

TEST(BlockingPoolTest, WithoutRoomForThreadsWorkIsRefusedOrWaitsForOneThatRuns) {
  BlockingPool& pool = new_pool(8);
  {
    const test::NoRoomForThreads no_room;
    EXPECT_THROW(post_to(pool, [] { FAIL(); }), std::system_error);
  }
  test::Gate released;
  test::Gate done;
  post_to(pool, [&] { released.wait(); });
  const test::NoRoomForThreads no_room;
  post_to(pool, [&] { done.open(); });
  released.open();
  done.wait();
}

}  // namespace
}  // namespace bobbin::detail
