#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include <bobbin/base/detail/lock.hpp>

#include "base/platform_thread.hpp"

namespace bobbin::detail {
namespace {

TEST(LockTest, HoldersExcludeEachOtherThoughSomeSleep) {
  constexpr int kThreads = 8;
  constexpr int kTurns = 20'000;
  Lock lock;
  int count = 0;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int turn = 0; turn < kTurns; ++turn) {
        const LockGuard guard(lock);
        const int seen = count;
        if (turn % 1000 == 0) std::this_thread::yield();
        count = seen + 1;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(count, kThreads * kTurns);
}

// The test plays a holder that was preempted inside unlock(), between its load and its store.
TEST(LockTest, ASleeperThatIsNotWokenTakesTheLockAllTheSame) {
  Lock lock;
  static_assert(sizeof lock == sizeof(std::atomic<std::uint32_t>));
  auto& word = reinterpret_cast<std::atomic<std::uint32_t>&>(lock);
  word = 1;
  std::atomic<pid_t> waiter_id = 0;
  bool has_taken = false;
  std::jthread waiter([&] {
    waiter_id = gettid();
    const LockGuard guard(lock);
    has_taken = true;
  });
  while (word != 2 || is_runnable(waiter_id).value_or(true)) std::this_thread::yield();
  EXPECT_TRUE(Lock::has_any_sleeper());

  word = 0;
  waiter.join();
  EXPECT_TRUE(has_taken);
}

}  // namespace
}  // namespace bobbin::detail
