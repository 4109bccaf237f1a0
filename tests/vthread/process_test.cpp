// Virtual threads in a process that crashes, forks, exits or runs out of something.

#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <iostream>
#include <latch>
#include <memory>
#include <system_error>

#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>

#include "support/no_room_for_threads.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using testing::HasSubstr;

template <std::size_t frame_size>
int recurse(const volatile char* outer) {
  std::array<volatile char, frame_size> frame;
  frame[0] = *outer;
  return *outer == 0 ? recurse<frame_size>(frame.data()) + frame[0] : 0;
}

template <std::size_t frame_size>
void overflow_with_guard(const char* guard) {
  set_variable("BOBBIN_STACK_GUARD", guard);
  start_virtual_thread({.name = "deep", .stack_size = 128 << 10}, [] { recurse<frame_size>(""); }).join();
}

void write_through_null() {
  start_virtual_thread([]() __attribute__((no_sanitize("undefined"))) {
    int* volatile nowhere = nullptr;
    *nowhere = 1;
  }).join();
}

TEST(CrashDeathTest, AnOverflowNamesTheThreadAndItsStackSize) {
  const char* const message = "bobbin: stack overflow in virtual thread #[0-9]+ \"deep\", which has 128 KiB";
  EXPECT_DEATH(overflow_with_guard<100>("auto"), message);
  EXPECT_DEATH(overflow_with_guard<60'000>("auto"), message);
  EXPECT_DEATH(overflow_with_guard<100>("mprotect"), message);
}

TEST(CrashDeathTest, ANullWriteIsNotCalledAnOverflow) {
  const auto crash = [] {
    static_cast<void>(std::signal(SIGSEGV, SIG_DFL));
    write_through_null();
  };
  EXPECT_EXIT(crash(), testing::KilledBySignal(SIGSEGV), testing::Not(HasSubstr("overflow")));
}

TEST(CrashDeathTest, TheProgramsOwnHandlerStillRuns) {
  const auto crash = [] {
    static_cast<void>(std::signal(SIGSEGV, [](int) { std::_Exit(7); }));
    write_through_null();
  };
  EXPECT_EXIT(crash(), testing::ExitedWithCode(7), "");
}

TEST(ExitDeathTest, WaitsForNoThreadAndWhatParkedOnesHoldIsNoLeak) {
  const auto leave = [] {
    Scheduler scheduler(one_carrier());  // exit() does not destroy it
    Latch holding(20);
    const auto hold = [&] {
      const auto held = std::make_unique<std::string>(100, 'x');
      holding.count_down();
      this_thread::sleep_for(1h);
    };
    for (int i = 0; i < 20; ++i) scheduler.start(hold).detach();
    holding.wait();
    Latch spinning(1);  // once this one has the only carrier, the others are off it for good
    scheduler.start([&] { spinning.count_down(), spin_until_stopped(); }).detach();
    spinning.wait();
    std::exit(5);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(5), "");
}

TEST(ExitDeathTest, MayComeFromAVirtualThreadAndExitHandlersMayStartMore) {
  const auto leave = [] {
    static_cast<void>(std::atexit([] { start_virtual_thread([] { std::cerr << "ran at exit"; }).join(); }));
    start_virtual_thread([] { std::exit(6); }).join();  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(6), "ran at exit");
}

// The exit status of a forked child that runs `body`.
int status_of_child(const std::function<int()>& body) {
  const pid_t child = ::fork();
  if (child == 0) std::_Exit(body());
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(ForkTest, ThenExecWorksUnderLoadFromBothKindsOfThread) {
  Scheduler scheduler({.carriers = 2});
  std::vector<VirtualThread> load(8);
  for (VirtualThread& thread : load) {
    thread = scheduler.start([] {
      for (;;) {
        start_virtual_thread([] { this_thread::yield(); }).join();
        this_thread::sleep_for(100us);
      }
    });
  }
  const auto run_shell = [](std::size_t) {
    EXPECT_EQ(status_of_child([] { return execl("/bin/sh", "sh", "-c", "exit 9", nullptr); }), 9);
  };
  run_threads(scheduler, 5, run_shell);
  for (std::size_t i = 0; i < 5; ++i) run_shell(i);
}

TEST(ForkTest, AChildThatReturnsFromAPoolsTaskExitsCleanly) {
  const auto status_after_task_on = [](ExecutorService&& pool) {
    std::latch submitted(1);  // so that no other thread holds a lock of the pool at the fork
    std::promise<pid_t> child;
    pool.execute([&] {
      submitted.wait();
      if (const pid_t id = ::fork(); id != 0) child.set_value(id);
    });
    submitted.count_down();
    int status = -1;
    waitpid(child.get_future().get(), &status, 0);
    pool.close();
    return status;
  };
  EXPECT_EQ(status_after_task_on(fixed_thread_pool(1)), 0);
  EXPECT_EQ(status_after_task_on(work_stealing_pool(1)), 0);
}

TEST(ForkTest, AChildThatUsesBobbinFailsAtOnce) {
  auto parked = start_virtual_thread([] { this_thread::sleep_for(1h); });
  start_virtual_thread([] { this_thread::sleep_for(5ms); }).join();
  const std::vector<std::function<void()>> uses{
      [] { start_virtual_thread([] {}).join(); },
      [] { const Scheduler scheduler; },
      [&] { parked.join(); },
  };
  for (const std::function<void()>& use : uses) {
    const auto child = [&] {
      try {
        use();
      } catch (const Error& error) {
        return std::string_view(error.what()).find("forked") != std::string_view::npos ? 0 : 1;
      }
      return 2;
    };
    EXPECT_EQ(status_of_child(child), 0);
  }
}

TEST(ExhaustionTest, OfAddressSpaceIsNamedAndOtherThreadsCarryOn) {
  Scheduler scheduler(one_carrier());
  const auto start_huge_stack = [&] { scheduler.start({.stack_size = 1 << 30}, [] {}).join(); };
  const auto names_the_limit = testing::ThrowsMessage<std::system_error>(HasSubstr("RLIMIT_AS"));
  {
    const LoweredLimit limit(RLIMIT_AS, mapped_bytes() + (std::size_t{512} << 20U));
    EXPECT_THAT(start_huge_stack, names_the_limit);
    run_threads(scheduler, 2, [&](std::size_t) { EXPECT_THAT(start_huge_stack, names_the_limit); });
  }
  start_huge_stack();
  EXPECT_EQ(scheduler.stats().threads_started, 4U);
}

TEST(ExhaustionTest, OfThreadsOrDescriptorsIsNamedAndALaterSchedulerWorks) {
  const auto start = [] { Scheduler({.carriers = 40}).start([] {}).join(); };
  start();
  {
    const NoRoomForThreads no_room;
    EXPECT_THAT(start, testing::ThrowsMessage<std::system_error>(HasSubstr("RLIMIT_NPROC")));
  }
  {
    const LoweredLimit limit(RLIMIT_NOFILE, 40);
    EXPECT_THAT(start, testing::ThrowsMessage<std::system_error>(HasSubstr("RLIMIT_NOFILE of 40")));
  }
  start();
}

}  // namespace
}  // namespace bobbin::test
