// No thread holds up another that does not wait for it, even on one carrier and without the hooks.

#include <fcntl.h>

#include <mutex>
#include <thread>

#include <bobbin/bobbin.hpp>

#include "support/gate.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

TEST(ProgressTest, AThreadThatBlocksOnAStdMutexDoesNotKeepItsHolderFromRunning) {
  Scheduler scheduler({.carriers = 1});
  std::mutex mutex;
  BlockingQueue<std::size_t> queue;
  run_threads(scheduler, 8, [&](std::size_t self) {
    const std::scoped_lock held(mutex);
    this_thread::sleep_for(1ms);
    queue.put(self);
  });
  EXPECT_EQ(queue.size(), 8U);
}

TEST(ProgressTest, ThreadsGetPastAStaticWhoseConstructorWaits) {
  Scheduler scheduler({.carriers = 1});
  run_threads(scheduler, 8, [](std::size_t) {
    static const int value = [] {
      this_thread::sleep_for(20ms);
      return 7;
    }();
    EXPECT_EQ(value, 7);
  });
}

TEST(ProgressTest, TheTimersAndSocketsOfACarrierThatComputesAreServed) {
  Scheduler scheduler({.carriers = 1});
  TcpListener listener = TcpListener::bind("127.0.0.1", 0);
  std::atomic<int> served = 0;
  std::atomic<bool> is_spinning = false;
  run_threads(scheduler, 3, [&](std::size_t self) {
    if (self == 0) {
      while (!is_spinning) this_thread::sleep_for(1ms);
      const TcpStream client = TcpStream::connect("127.0.0.1", listener.port());
      ++served;
    } else if (self == 1) {
      static_cast<void>(listener.accept());
      ++served;
    } else {
      for (is_spinning = true; served < 2;) continue;
    }
  });
  EXPECT_TRUE(eventually([&] { return scheduler.stats().spares == 0; }));
}

TEST(ProgressTest, TheDefaultLimitOnSparesRisesWhileAllArePinned) {
  constexpr std::size_t kPinned = 280;
  Scheduler scheduler({.carriers = 1});
  Latch all(kPinned);
  run_threads(scheduler, kPinned, [&](std::size_t) {
    const PinGuard pin;
    all.arrive_and_wait();
  });
  EXPECT_TRUE(eventually([&] { return scheduler.stats().spares == 0; }));
}

TEST(ProgressTest, TimeoutsAreDeliveredWhileHundredsOfFallbacksWait) {
  constexpr std::size_t kFallbacks = 300;
  Latch all_wait(kFallbacks);
  std::vector<Promise<int>> never(kFallbacks);
  std::vector<Future<int>> results;
  results.reserve(kFallbacks);
  for (Promise<int>& promise : never) {
    results.push_back(promise.get_future().or_timeout(20ms).exceptionally([&](const std::exception_ptr&) {
      const StopShield shield;
      all_wait.arrive_and_wait();
      EXPECT_THROW(with_timeout(1ms, sleep_until_stopped), Timeout);
      return 7;
    }));
  }
  for (Future<int>& result : results) EXPECT_EQ(result.get(), 7);
}

void expect_spares_for_many_stalls() {
  Scheduler scheduler({.carriers = 1});
  std::vector<VirtualThread> holders(4);
  for (std::size_t count = 0; count < holders.size(); ++count) {
    holders[count] = scheduler.start([] {
      const PinGuard pin;
      sleep_until_stopped();
    });
    EXPECT_TRUE(eventually([&] { return scheduler.stats().stalls > count; }));
  }
  EXPECT_TRUE(scheduler.start([] {}).join_for(1min));
}

TEST(ProgressTest, AListenerThatBlocksKeepsNoSpareFromStarting) {
  Gate released;
  const EventSubscription subscription([&](const Event&) { released.wait(); });
  expect_spares_for_many_stalls();
  released.open();
}

TEST(ProgressDeathTest, NorDoesAFullPipeBehindStderr) {
  const auto trace_to_full_pipe = [] {
    set_variable("BOBBIN_TRACE_PINNED", "full");
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
    while (write(ends[1], "x", 1) == 1) continue;
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
    expect_spares_for_many_stalls();
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(trace_to_full_pipe(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace bobbin::test
