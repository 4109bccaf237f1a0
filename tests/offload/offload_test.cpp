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

TEST_P(OffloadTest, OnlyAnUnpinnedVirtualThreadHandsTheBodyOver) {
  run([] {
    EXPECT_FALSE(offload(this_thread::is_virtual));
    EXPECT_EQ(offload(this_thread::id) != this_thread::id(), this_thread::is_virtual());
    const PinGuard pin;
    EXPECT_EQ(offload(this_thread::id), this_thread::id());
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

TEST_P(OffloadTest, AStopReachesTheBodyAndNotTheNextOnItsThread) {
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

// One carrier and no spares, with more callers than there are offload threads.
class SaturatedOffloadTest : public testing::Test {
 protected:
  static constexpr int kThreads = 64;
  static constexpr int kCallers = 100;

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
  [[nodiscard]] int entered() const { return entered_; }

 private:
  test::Gate released_;
  std::atomic<int> called_{0};
  std::atomic<int> entered_{0};
  Scheduler scheduler_{{.carriers = 1, .max_spares = 0}};
  std::vector<VirtualThread> callers_{kCallers};
};

TEST_F(SaturatedOffloadTest, ThreadsAreBoundedAndTheCarrierKeepsTime) {
  run([] {
    for (int tick = 0; tick < 20; ++tick) this_thread::sleep_for(1ms);
  });
  EXPECT_EQ(entered(), kThreads);
}

TEST_F(SaturatedOffloadTest, ATimeoutEndsACallThatHasNoThreadYet) {
  run([] {
    const auto call = [] {
      const std::stop_token token = this_thread::stop_token();  // so that the timeout needs a thread too
      offload([] { FAIL(); });
    };
    EXPECT_THROW(with_timeout(1ms, call), Timeout);
  });
}

}  // namespace
}  // namespace bobbin
