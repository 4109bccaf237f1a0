#include <atomic>
#include <cmath>

#include "support/tasks.hpp"
#include "support/thread_kinds.hpp"

namespace bobbin::test {
namespace {

using enum CircuitState;

class CircuitBreakerTest : public FailsOnUncaught<OnEveryThreadKind> {
 protected:
  // A call for each letter: s succeeds, and f fails.
  void call(std::string_view outcomes) {
    run([&] {
      for (const char outcome : outcomes) {
        EXPECT_EQ(thrown<Boom>([&] { breaker_.call([&] { return outcome == 's' ? 0 : throw Boom(); }); }),
                  outcome == 's' ? "nothing was thrown" : "boom");
      }
    });
  }

  bool refuses() {
    return thrown<Rejected>([&] { breaker_.call([] {}); }) == "the CircuitBreaker \"stock\" is open";
  }

  // Returns once it is inside a call, which lasts until `ends` opens and then succeeds, or until the thread is stopped.
  AnyThread start_call(Latch& ends) {
    AnyThread caller = start([&] { breaker_.call([&] { ends.wait(); }); });
    clock_.settle();
    return caller;
  }

  ManualClock clock_;
  CircuitBreaker breaker_{{.name = "stock", .failure_ratio = 0.75, .window = 4, .open_for = 10s}};
};
BOBBIN_ON_EVERY_THREAD_KIND(CircuitBreakerTest);

TEST_P(CircuitBreakerTest, OpensOnlyWhenTheRatioIsReachedInAFullWindow) {
  call("ffssfsfssff");
  EXPECT_EQ(breaker_.state(), kClosed);
  call("f");
  EXPECT_EQ(breaker_.state(), kOpen);
  EXPECT_TRUE(refuses());
  EXPECT_THAT(metrics_text(), AllOf(HasSubstr("\nbobbin_circuit_breaker_open{name=\"stock\"} 1\n"),
                                    HasSubstr("\nbobbin_circuit_breaker_failures_total{name=\"stock\"} 7\n"),
                                    HasSubstr("\nbobbin_circuit_breaker_rejected_total{name=\"stock\"} 1\n")));
}

TEST_P(CircuitBreakerTest, AFailedTrialOpensItAgainAndAGoodOneClosesItWithAnEmptyWindow) {
  call("ffff");
  clock_.advance(10s - 1ns);
  EXPECT_TRUE(refuses());
  clock_.advance(1ns);
  EXPECT_EQ(breaker_.state(), kHalfOpen);
  call("f");
  clock_.advance(9s);
  EXPECT_TRUE(refuses());
  clock_.advance(1s);
  call("sfff");
  EXPECT_EQ(breaker_.state(), kClosed);
}

TEST_P(CircuitBreakerTest, ThereIsOneTrialUnlessThatIsStoppedOrHangs) {
  call("ffff");
  clock_.advance(10s);
  Latch never(1);
  AnyThread trial = start_call(never);
  EXPECT_TRUE(refuses());
  trial = {};
  trial = start_call(never);
  EXPECT_TRUE(refuses());
  clock_.advance(10s);
  call("s");
  EXPECT_EQ(breaker_.state(), kClosed);
}

TEST_P(CircuitBreakerTest, ACallFromBeforeItOpenedIsNoTrial) {
  Latch ends(1);
  AnyThread slow = start_call(ends);
  call("ffff");
  ends.count_down();
  slow.join();
  EXPECT_TRUE(refuses());
}

TEST_P(CircuitBreakerTest, ATimeoutInsideOrAroundIsAFailureAndAnotherStopIsNot) {
  Latch never(1);
  for (int stops = 0; stops < 4; ++stops) start_call(never).request_stop();
  run([&] {
    for (int late = 0; late < 4; ++late) {
      EXPECT_THROW(with_timeout(0s, [&] { breaker_.call([] { ADD_FAILURE(); }); }), Timeout);
    }
  });
  AnyThread caller = start([&] {
    for (int pair = 0; pair < 2; ++pair) {
      EXPECT_EQ(breaker_.state(), kClosed);
      EXPECT_THROW(with_timeout(1s, [&] { breaker_.call(sleep_until_stopped); }), Timeout);
      EXPECT_THROW(breaker_.call([] { with_timeout(1s, sleep_until_stopped); }), Timeout);
    }
  });
  for (int second = 0; second < 4; ++second) {
    clock_.settle();
    clock_.advance(1s);
  }
  caller.join();
  EXPECT_TRUE(refuses());
}

TEST(CircuitBreakerOptionsTest, WhatIsNotTheCalleesFaultCountsAsASuccess) {
  CircuitBreaker breaker(
      {.window = 1, .is_failure = [](const std::exception_ptr& error) { return text_of(error) == "down"; }});
  EXPECT_THROW(breaker.call([] { throw Boom("no such order"); }), Boom);
  EXPECT_EQ(breaker.call([] { return std::atomic<int>(7); }).load(), 7);  // it cannot be moved
  EXPECT_THROW(breaker.call([] { throw Timeout("late"); }), Timeout);
  EXPECT_EQ(breaker.state(), kOpen);
}

TEST(CircuitBreakerOptionsTest, NonsenseIsRefusedByName) {
  const auto refusal = [](const CircuitBreakerOptions& options) {
    return thrown<std::invalid_argument>([&] { const CircuitBreaker breaker(options); });
  };
  for (const double ratio : {0.0, 1.5, std::nan("")}) {
    EXPECT_THAT(refusal({.failure_ratio = ratio}), HasSubstr("::failure_ratio"));
  }
  EXPECT_THAT(refusal({.window = 0}), HasSubstr("::window"));
  EXPECT_THAT(refusal({.window = kUnbounded}), HasSubstr("::window"));
  EXPECT_THAT(refusal({.open_for = -1s}), HasSubstr("::open_for"));
}

}  // namespace
}  // namespace bobbin::test
