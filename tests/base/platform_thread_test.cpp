#include "base/platform_thread.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <memory>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include <bobbin/base/detail/lock.hpp>
#include <bobbin/base/errors.hpp>

#include "base/fork_guard.hpp"
#include "base/thread_key.hpp"
#include "support/no_room_for_threads.hpp"
#include "support/waiting.hpp"

namespace bobbin::detail {
namespace {

TEST(PlatformThreadTest, TheKernelKeepsTheStartOfItsName) {
  std::string name;
  start_platform_thread("a-name-that-is-too-long", [&] { name = kernel_thread_name(); }).join();
  EXPECT_EQ(name, "a-name-that-is-");
}

bool is_blocked_here(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST(PlatformThreadTest, AHelperTakesNoSignalButFaultsAndHandsOnTheProgramsMask) {
  const auto done = std::make_shared<std::atomic<bool>>(false);
  std::jthread([&] {
    sigset_t programs;
    sigemptyset(&programs);
    sigaddset(&programs, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &programs, nullptr);
    start_background_thread("helper", [done] {
      EXPECT_TRUE(is_blocked_here(SIGUSR1));
      EXPECT_FALSE(is_blocked_here(SIGSEGV));
      start_platform_thread("worker", [] {
        EXPECT_FALSE(is_blocked_here(SIGUSR1));
        EXPECT_TRUE(is_blocked_here(SIGUSR2));
      }).join();
      *done = true;
    });
    EXPECT_FALSE(is_blocked_here(SIGUSR1));
  }).join();
  EXPECT_TRUE(test::eventually([&] { return done->load(); }));
}

TEST(PlatformThreadTest, RunningOutNamesTheThreadAndTheLimits) {
  const test::NoRoomForThreads no_room;
  EXPECT_THAT([] { start_platform_thread("worker", [] {}).join(); },
              testing::ThrowsMessage<std::system_error>(testing::ContainsRegex("\"worker\".*RLIMIT_NPROC.*pids.max")));
}

TEST(PlatformThreadTest, RunningOutLeavesErrnoAlone) {
  const test::NoRoomForThreads no_room;
  errno = EDOM;
  EXPECT_THROW(start_platform_thread("worker", [] {}).join(), std::system_error);
  EXPECT_EQ(errno, EDOM);
}

TEST(PlatformThreadTest, AForkedChildFailsAtOnce) {
  start_platform_thread("before-fork", [] {}).join();
  const pid_t child = fork();
  if (child == 0) {
    try {
      start_platform_thread("after-fork", [] {}).join();
    } catch (const Error& error) {
      _exit(error.what() == kForkedChildMessage ? 0 : 1);
    }
    _exit(2);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_FALSE(is_forked_child());
}

TEST(ThreadKeyTest, ItsDestructorRunsOnceAfterThoseOfThreadLocalVariables) {
  static std::string order;
  static constinit ThreadKey second([](void*) { order += "second "; });
  static constinit ThreadKey first([](void* value) {
    order += "first ";
    second.set(value);
  });
  struct SetsInDestructor {
    ~SetsInDestructor() {
      order += "destructor ";
      first.set(&order);
    }
  };
  order.clear();
  std::jthread([] {
    [[maybe_unused]] thread_local const SetsInDestructor variable;
    first.set(&order);
  }).join();
  EXPECT_EQ(order, "destructor first second ");
}

TEST(InternalLockTest, ExcludesThreadsThatSpinAndThreadsThatSleep) {
  Lock lock;
  int count = 0;
  const auto add = [&] {
    for (int turn = 0; turn < 5000; ++turn) {
      const LockGuard guard(lock);
      const int seen = count;
      if (turn % 1000 == 0) std::this_thread::yield();
      count = seen + 1;
    }
  };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(add);
  threads.clear();
  EXPECT_EQ(count, 20'000);
}

}  // namespace
}  // namespace bobbin::detail
