#include <alloca.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <numeric>
#include <span>

#include <bobbin/pool/fork.hpp>
#include <bobbin/sync/condition_variable.hpp>
#include <bobbin/task/thread_local.hpp>

#include "support/residence.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

// Frames are made with alloca, which AddressSanitizer leaves on the stack if the compiler cannot see its size.
std::size_t opaque(std::size_t size) {
  const volatile std::size_t hidden = size;
  return hidden;
}

/// Returns an address that was in use, far below the caller's frame.
[[gnu::noinline]] const void* go_deep() {
  constexpr std::size_t kDepth = std::size_t{48} * 1024;
  auto* volatile bytes = static_cast<char*>(alloca(opaque(kDepth)));
  std::fill_n(bytes, kDepth, 1);
  return bytes;  // NOLINT(clang-diagnostic-return-stack-address): it is only looked up
}

/// A thread that has been deep, and then waits with numbers in its frame.
class SweptSleeper {
 public:
  SweptSleeper(Scheduler& scheduler, ThreadOptions options, const std::function<void()>& wait = sleep_until_stopped)
      : thread_(scheduler.start(std::move(options), [this, wait] { run(wait); })) {
    EXPECT_TRUE(eventually([&] { return frame_ != nullptr; }));
  }

  [[nodiscard]] bool has_deep_pages() const { return is_in_memory(deep_); }
  [[nodiscard]] bool has_frame_pages() const { return is_in_memory(frame_); }
  [[nodiscard]] volatile int* frame() const { return frame_; }

  /// Returns whether it found its frame as it had left it.
  [[nodiscard]] bool wake() {
    thread_ = VirtualThread();
    return is_intact_;
  }

 private:
  void run(const std::function<void()>& wait) {
    constexpr int kCount = 1500;  // more than a page
    const std::span numbers(static_cast<int*>(alloca(opaque(kCount * sizeof(int)))), kCount);
    std::iota(numbers.begin(), numbers.end(), 1);
    deep_ = go_deep();
    frame_ = numbers.data();
    try {
      wait();
    } catch (const Cancelled&) {
    }
    is_intact_ = std::reduce(numbers.begin(), numbers.end()) == kCount * (kCount + 1) / 2 && go_deep() != nullptr;
  }

  const void* deep_ = nullptr;
  std::atomic<int*> frame_ = nullptr;
  bool is_intact_ = false;
  VirtualThread thread_;
};

void expect_sweeping(Scheduler& scheduler) {
  Latch never(1);
  SweptSleeper ordinary(scheduler, {});
  SweptSleeper in_other_wait(scheduler, {.compact = true}, [&] { never.wait(); });
  SweptSleeper compact(scheduler, {.compact = true});
  SweptSleeper with_key(scheduler, {.compact = true}, [] {
    static ThreadLocal<int> local;
    local.get() = 1;  // others may now know an address in its block
    sleep_until_stopped();
  });
  for (SweptSleeper* sleeper : {&ordinary, &in_other_wait, &compact, &with_key}) {
    EXPECT_TRUE(eventually([&] { return !sleeper->has_deep_pages(); }));
  }
  EXPECT_TRUE(eventually([&] { return !compact.has_frame_pages(); }));
  EXPECT_TRUE(with_key.has_frame_pages());
  EXPECT_TRUE(ordinary.has_frame_pages());
  EXPECT_TRUE(in_other_wait.has_frame_pages());
  for (SweptSleeper* sleeper : {&ordinary, &in_other_wait, &compact, &with_key}) EXPECT_TRUE(sleeper->wake());
}

TEST(SweepingTest, LongParkedThreadsGiveUpPagesAndKeepTheirFrames) {
  BOBBIN_SKIP_IN_FALLBACK();
  Scheduler scheduler(two_carriers());
  expect_sweeping(scheduler);
}

TEST(SweepingTest, ACarrierThatIsNeverIdleSweepsToo) {
  BOBBIN_SKIP_IN_FALLBACK();
  Scheduler scheduler(one_carrier());
  const auto busy = scheduler.start([] {
    while (!this_thread::stop_requested()) this_thread::yield();
  });
  expect_sweeping(scheduler);
}

TEST(SweepingTest, AThreadLocalAmongCompactedFramesHarmsNoOther) {
  BOBBIN_SKIP_IN_FALLBACK();
  Scheduler scheduler(one_carrier());
  SweptSleeper sleeper(scheduler, {.compact = true}, [] {
    const ThreadLocal<int> local;
    sleep_until_stopped();
  });
  EXPECT_TRUE(eventually([&] { return !sleeper.has_frame_pages(); }));
  EXPECT_EQ(ThreadLocal<int>([] { return 7; }).get(), 7);
  EXPECT_TRUE(sleeper.wake());
}

TEST(SweepingTest, ACompactThreadGetsItsThreadLocalVariablesBack) {
  BOBBIN_SKIP_IN_FALLBACK();
  static constinit thread_local int own = 1;
  Scheduler scheduler(one_carrier());
  SweptSleeper sleeper(scheduler, {.compact = true}, [] {
    own = 2;
    errno = EDOM;
    const pthread_t self = pthread_self();
    EXPECT_THROW(sleep_until_stopped(), Cancelled);
    EXPECT_EQ(own, 2);
    EXPECT_EQ(errno, EDOM);
    EXPECT_EQ(pthread_self(), self);
  });
  EXPECT_TRUE(eventually([&] { return !sleeper.has_frame_pages(); }));
  EXPECT_TRUE(sleeper.wake());
}

// Its stack pointer is then above frames that are still in use.
TEST(SweepingTest, AThreadThatSleepsInACoroutineOnALocalArrayKeepsTheFramesBelow) {
  BOBBIN_SKIP_IN_FALLBACK();
  Scheduler scheduler(one_carrier());
  static constinit thread_local std::span<char> coroutines_stack;
  Latch swept(1);
  static Latch* awaited = nullptr;
  awaited = &swept;
  const auto run_coroutine = [] {
    const std::span below(static_cast<volatile char*>(alloca(opaque(32'768))), 32'768);
    std::ranges::fill(below, 'x');
    ucontext_t caller{};
    ucontext_t coroutine{};
    getcontext(&coroutine);
    coroutine.uc_stack = {.ss_sp = coroutines_stack.data(), .ss_flags = 0, .ss_size = coroutines_stack.size()};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, [] { awaited->wait(); }, 0);
    swapcontext(&caller, &coroutine);
    EXPECT_TRUE(std::ranges::all_of(below, [](char byte) { return byte == 'x'; }));
  };
  auto thread = scheduler.start([&] {
    coroutines_stack = {static_cast<char*>(alloca(opaque(65'536))), 65'536};
    run_coroutine();
  });
  ASSERT_TRUE(eventually_queued(&swept, 1));
  const SweptSleeper later(scheduler, {});
  EXPECT_TRUE(eventually([&] { return !later.has_deep_pages(); }));
  swept.count_down();
  thread.join();
}

TEST(SweepingTest, AThreadThatHasForkedKeepsItsFramesForThePoolToWriteTo) {
  BOBBIN_SKIP_IN_FALLBACK();
  Scheduler scheduler(one_carrier());
  Latch swept(1);
  std::atomic<bool> has_run = false;
  SweptSleeper forker(scheduler, {.compact = true}, [&] {
    const auto task = bobbin::fork([&] {
      swept.wait();
      has_run = true;
    });
    sleep_until_stopped();
  });
  EXPECT_TRUE(eventually([&] { return !forker.has_deep_pages(); }));
  swept.count_down();
  EXPECT_TRUE(eventually([&] { return has_run.load(); }));
  EXPECT_TRUE(forker.has_frame_pages());
  EXPECT_TRUE(forker.wake());
}

void set_stack_guard(const char* kind) { setenv("BOBBIN_STACK_GUARD", kind, 1); }  // NOLINT(concurrency-mt-unsafe)

TEST(SweepingDeathTest, WorksWithTheOlderKernelsGuardsAndWithNone) {
  BOBBIN_SKIP_IN_FALLBACK();
  const auto sweep_with = [](const char* guard) {
    set_stack_guard(guard);
    Scheduler scheduler(one_carrier());
    expect_sweeping(scheduler);
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(sweep_with("mprotect"), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(sweep_with("off"), testing::ExitedWithCode(0), "");
}

TEST(SweepingTest, AConditionVariableNotifiesAThreadThatWasCompactedInItsUnlock) {
  BOBBIN_SKIP_IN_FALLBACK();
  struct SleepyLock {
    static void lock() {}
    static void unlock() try { sleep_until_stopped(); } catch (const Cancelled&) {
    }
  } lock;
  ConditionVariable condition;
  Scheduler scheduler(one_carrier());
  SweptSleeper sleeper(scheduler, {.compact = true}, [&] { condition.wait(lock); });
  ASSERT_TRUE(eventually([&] { return !sleeper.has_frame_pages(); }));
  condition.notify_one();
  EXPECT_TRUE(sleeper.wake());
}

TEST(SweepingDeathTest, AWriteToACompactedStackFaultsAndNamesItsThread) {
  BOBBIN_SKIP_IN_FALLBACK();
  const auto write_with = [](const char* guard) {
    set_stack_guard(guard);
    Scheduler scheduler(one_carrier());
    const SweptSleeper sleeper(scheduler, {.name = "sleeper", .compact = true});
    if (eventually([&] { return !sleeper.has_frame_pages(); })) *sleeper.frame() = 0;
  };
  const char* message = "touched the stack of virtual thread #[0-9]+ \"sleeper\".*ThreadOptions::compact";
  EXPECT_DEATH(write_with("auto"), message);
  EXPECT_DEATH(write_with("mprotect"), message);
}

TEST(SweepingDeathTest, AProcessExitsCleanlyWithACompactedThreadThatOwnsMemory) {
  BOBBIN_SKIP_IN_FALLBACK();
  const auto exit_while_compacted = [] {
    static std::atomic<const void*> frame = nullptr;
    start_virtual_thread({.compact = true}, [] {
      const std::vector<int> owned(100);
      frame = __builtin_frame_address(0);
      sleep_until_stopped();
    }).detach();
    std::exit(eventually([] { return frame != nullptr && !is_in_memory(frame); }) ? 0 : 1);  // NOLINT(*-mt-unsafe)
  };
  EXPECT_EXIT(exit_while_compacted(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace bobbin::test
