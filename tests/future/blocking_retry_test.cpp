#include <memory>

#include "support/tasks.hpp"
#include "support/thread_kinds.hpp"

namespace bobbin::test {
namespace {

class BlockingRetryTest : public FailsOnUncaught<OnEveryThreadKind> {
 protected:
  int fail() { throw Boom(std::to_string(++attempts_)); }

  // Returns how many attempts there have been once `length` has passed.
  int attempts_after(Duration length) {
    clock_.settle();
    clock_.advance(length);
    clock_.settle();
    return attempts_;
  }

  ManualClock clock_;
  std::atomic<int> attempts_ = 0;
};
BOBBIN_ON_EVERY_THREAD_KIND(BlockingRetryTest);

TEST_P(BlockingRetryTest, PausesLongerEachTimeAndGivesTheValueOnItsOwnThread) {
  AnyThread caller = start([&] {
    const std::uint64_t own = this_thread::id();
    const auto attempt = [&] { return std::make_unique<bool>(attempts_ < 3 ? fail() == 0 : this_thread::id() == own); };
    EXPECT_TRUE(*retry(attempt, {.max_attempts = 9, .initial_delay = 1s, .max_delay = 3s, .jitter = 0}));
  });
  EXPECT_EQ(attempts_after(999ms), 1);
  EXPECT_THAT(thread_dump(), HasSubstr("waiting for the pause before a retry"));
  EXPECT_EQ(attempts_after(1ms), 2);
  EXPECT_EQ(attempts_after(1999ms), 2);
  EXPECT_EQ(attempts_after(1ms), 3);
  clock_.advance(3s);
  caller.join();
}

TEST_P(BlockingRetryTest, GivesTheLastFailureOrOneThatIsNotWorthRepeating) {
  run([&] {
    EXPECT_EQ(thrown<Boom>([&] { retry([&] { fail(); }, {.initial_delay = 0s}); }), "3");
    const auto is_transient = [](const std::exception_ptr& error) { return text_of(error) != "5"; };
    EXPECT_EQ(thrown<Boom>([&] { retry([&] { fail(); }, {.initial_delay = 0s, .retry_if = is_transient}); }), "5");
    EXPECT_THAT(thrown<std::invalid_argument>([&] { retry([&] { fail(); }, {.max_attempts = 0}); }),
                HasSubstr("max_attempts"));
    EXPECT_EQ(&retry([&]() -> std::atomic<int>& { return attempts_; }), &attempts_);
  });
  EXPECT_THAT(metrics_text(), testing::ContainsRegex("\nbobbin_retry_retries_total.name=\"\". [1-9]"));
}

TEST_P(BlockingRetryTest, MakesNoPauseThatWouldOutlastTheDeadline) {
  AnyThread caller = start([&] {
    const auto keep_trying = [&] { retry([&] { fail(); }, {.max_attempts = 9, .initial_delay = 1s, .jitter = 0}); };
    EXPECT_EQ(thrown<Boom>([&] { with_timeout(3s, keep_trying); }), "2");
  });
  EXPECT_EQ(attempts_after(1s), 2);
  caller.join();
}

TEST_P(BlockingRetryTest, AStopEndsThePauseAndIsNotRetried) {
  AnyThread caller = start([&] {
    EXPECT_THROW(retry([&] { fail(); }), Cancelled);
    EXPECT_THROW(retry([&] { ++attempts_, sleep_until_stopped(); }), Cancelled);
  });
  clock_.settle();
  caller = {};
  EXPECT_EQ(attempts_, 2);
}

}  // namespace
}  // namespace bobbin::test
