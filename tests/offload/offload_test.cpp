#include <atomic>
#include <cerrno>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <vector>

#include <gtest/gtest.h>

#include <bobbin/offload/offload.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/scoped_value.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "support/gate.hpp"
#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin {
namespace {

using namespace std::chrono_literals;

class OffloadTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(OffloadTest);

TEST_P(OffloadTest, ReturnsTheResultOrTheOriginalException) {
  run([] {
    EXPECT_EQ(*offload([owned = std::make_unique<int>(7)]() mutable { return std::move(owned); }), 7);
    EXPECT_THROW(offload([] { throw std::out_of_range("own"); }), std::out_of_range);
  });
}

TEST_P(OffloadTest, TheBodyRunsOnTheCallingThreadWithItsScopedValuesAndThreadLocals) {
  static const ScopedValue<int> request;
  static thread_local int own = 0;
  run([] {
    own = 5;
    EXPECT_EQ(offload(this_thread::id), this_thread::id());
    EXPECT_EQ(request.where(7, [] { return offload([] { return request.get() * own; }); }), 35);
    const PinGuard pin;
    EXPECT_EQ(offload([] { return offload(this_thread::id); }), this_thread::id());
  });
}

TEST_P(OffloadTest, ErrnoIsAsIfTheCallerHadRunTheBody) {
  run([] {
    errno = EDOM;
    const int found = offload([] { return std::exchange(errno, ERANGE); });
    EXPECT_EQ(errno, ERANGE);
    EXPECT_EQ(found, EDOM);
  });
}

TEST_P(OffloadTest, AStopReachesTheBodyAndNotTheNext) {
  run([] {
    EXPECT_THROW(with_timeout(1ms, [] { offload(test::sleep_until_stopped); }), Timeout);
    EXPECT_FALSE(offload(this_thread::stop_requested));
  });
}

TEST_P(OffloadTest, AStoppedCallerStillWaitsForTheBody) {
  test::Gate running;
  auto caller = start([&] {
    const int result = offload([&] {
      running.open();
      EXPECT_THROW(test::sleep_until_stopped(), Cancelled);
      std::this_thread::sleep_for(2ms);
      return 7;
    });
    EXPECT_EQ(result, 7);
  });
  running.wait();
}

// More callers than max_spares has slots for.
class SaturatedOffloadTest : public testing::Test {
 protected:
  static constexpr int kThreads = 8;
  static constexpr int kCallers = 20;

  void SetUp() override {
    for (VirtualThread& caller : callers_) {
      caller = scheduler_.start([this] {
        ++called_;
        offload([this] {
          ++entered_;
          released_.wait();
        });
      });
    }
    ASSERT_TRUE(test::eventually([this] { return called_ == kCallers && entered_ >= kThreads; }));
  }

  void TearDown() override {
    released_.open();
    for (VirtualThread& caller : callers_) caller.join();
    EXPECT_EQ(entered_, kCallers);
  }

  void run(std::function<void()> body) { scheduler_.start(std::move(body)).join(); }
  [[nodiscard]] SchedulerStats stats() const { return scheduler_.stats(); }
  [[nodiscard]] int entered() const { return entered_; }

 private:
  test::Gate released_;
  std::atomic<int> called_{0};
  std::atomic<int> entered_{0};
  Scheduler scheduler_{{.carriers = 1, .max_spares = kThreads}};
  std::vector<VirtualThread> callers_{kCallers};
};

TEST_F(SaturatedOffloadTest, ThreadsAreBoundedAndTheCarrierKeepsTime) {
  run([] {
    for (int tick = 0; tick < 20; ++tick) this_thread::sleep_for(1ms);
  });
  EXPECT_EQ(entered(), kThreads);
  EXPECT_EQ(stats().blocking_calls, kThreads);
  EXPECT_EQ(stats().waiting_calls, kCallers - kThreads);
}

TEST_F(SaturatedOffloadTest, ATimeoutEndsACallThatHasNoSlotYet) {
  run([] {
    const auto call = [] {
      const std::stop_token token = this_thread::stop_token();  // so that the timeout needs a thread too
      offload([] { FAIL(); });
    };
    EXPECT_THROW(with_timeout(1ms, call), Timeout);
  });
}

TEST(OffloadLimitTest, TheDefaultLimitRisesWhileEveryCallWaitsForOneThatHasNoSlot) {
  constexpr int kCallers = 270;
  Scheduler scheduler({.carriers = 1});
  test::Gate all_entered;
  std::atomic<int> entered = 0;
  std::vector<VirtualThread> callers(kCallers);
  for (VirtualThread& caller : callers) {
    caller =
        scheduler.start([&] { offload([&] { ++entered == kCallers ? all_entered.open() : all_entered.wait(); }); });
  }
  for (VirtualThread& caller : callers) caller.join();
  EXPECT_EQ(entered, kCallers);
  EXPECT_TRUE(test::eventually([&] { return scheduler.stats().spares == 0; }));
}

}  // namespace
}  // namespace bobbin
