#include "diag/fork_gate.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include <gtest/gtest.h>

#include "support/waiting.hpp"

namespace bobbin::test {
namespace {

// A library's prepare handler, which runs after the gate's, is stuck.
TEST(ForkGateDeathTest, AStuckForkDoesNotKeepAnAnswerWaitingForGood) {
  static std::atomic<bool> is_stuck{false};
  const auto hold_back_a_stuck_fork = [] {
    const auto get_stuck = [] {
      for (is_stuck = true;;) pause();
    };
    pthread_atfork(get_stuck, nullptr, nullptr);
    detail::ForksHeldBack::register_fork_handlers();
    std::thread([] { static_cast<void>(::fork()); }).detach();
    if (!eventually([] { return is_stuck.load(); })) _exit(1);
    const detail::ForksHeldBack held_back;
    _exit(0);
  };
  if (detail::kSanitized) GTEST_SKIP() << "a sanitizer holds its own locks across the fork handlers";
  EXPECT_EXIT(hold_back_a_stuck_fork(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace bobbin::test
