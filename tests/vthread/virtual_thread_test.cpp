#include <memory>
#include <set>
#include <stdexcept>
#include <system_error>
#include <thread>

#include <bobbin/task/uncaught.hpp>

#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

TEST(VirtualThreadTest, RunsAMoveOnlyBodyAndKnowsItsNameAndId) {
  std::uint64_t id = 0;
  auto thread = start_virtual_thread({.name = "größe 1"}, [&, seven = std::make_unique<int>(7)] {
    EXPECT_EQ(*seven, 7);
    EXPECT_TRUE(this_thread::is_virtual());
    EXPECT_EQ(this_thread::name(), "größe 1");
    id = this_thread::id();
  });
  thread.join();
  EXPECT_EQ(thread.id(), id);
  start_virtual_thread([] { EXPECT_EQ(this_thread::name(), ""); }).join();
}

TEST(VirtualThreadTest, AnEmptyHandleDoesNothing) {
  VirtualThread none;
  none.join();
  EXPECT_TRUE(none.join_for(0s));
  EXPECT_FALSE(none.request_stop());
  EXPECT_EQ(none.id(), 0U);
  none.detach();
}

TEST(VirtualThreadTest, JoinForGivesUpAndLeavesTheThreadAlone) {
  Latch go(1);
  auto thread = start_virtual_thread([&] {
    go.wait();
    EXPECT_FALSE(this_thread::stop_requested());
  });
  EXPECT_FALSE(thread.join_for(0s));
  EXPECT_FALSE(thread.join_for(2ms));
  start_virtual_thread([&] { EXPECT_FALSE(thread.join_for(2ms)); }).join();
  go.count_down();
  EXPECT_TRUE(thread.join_for(1h));
}

TEST(VirtualThreadTest, CapturesAreDestroyedOnTheThreadBeforeJoinReturns) {
  bool destroyed = false;
  const auto destroy_slowly = [](bool* flag) {
    EXPECT_TRUE(this_thread::is_virtual());
    this_thread::sleep_for(1ms);
    *flag = true;
  };
  std::unique_ptr<bool, decltype(destroy_slowly)> capture(&destroyed);
  auto thread = start_virtual_thread([capture = std::move(capture)] {});
  thread.join();
  EXPECT_TRUE(destroyed);
}

TEST(VirtualThreadTest, DestroyingOrAssigningTheHandleStopsAndJoins) {
  int cancelled = 0;
  const auto sleeper = [&] {
    EXPECT_THROW(this_thread::sleep_for(1h), Cancelled);
    ++cancelled;
  };
  {
    auto thread = start_virtual_thread(sleeper);
    thread = VirtualThread();
    EXPECT_EQ(cancelled, 1);
    thread = start_virtual_thread(sleeper);
  }
  EXPECT_EQ(cancelled, 2);
}

TEST(VirtualThreadTest, AStopBeforeItBeginsIsKeptAndOnlyTheFirstCounts) {
  Scheduler scheduler(one_carrier());
  bool saw_stop = false;
  run_threads(scheduler, 1, [&](std::size_t) {
    auto child = start_virtual_thread([&] { saw_stop = this_thread::stop_requested(); });
    EXPECT_TRUE(child.request_stop());
    EXPECT_FALSE(child.request_stop());
  });
  EXPECT_TRUE(saw_stop);
}

TEST(VirtualThreadTest, AStoppedParentStillJoinsAndItsChildIsNotStopped) {
  bool child_slept = false;
  {
    auto parent = start_virtual_thread([&] {
      EXPECT_THROW(this_thread::sleep_for(1h), Cancelled);
      start_virtual_thread([&] {
        this_thread::sleep_for(1ms);
        child_slept = true;
      }).join();
    });
  }
  EXPECT_TRUE(child_slept);
}

TEST(VirtualThreadTest, ADetachedThreadRunsOn) {
  Latch go(1);
  Latch done(1);
  auto thread = start_virtual_thread([&] {
    go.wait();
    done.count_down();
  });
  thread.detach();
  EXPECT_EQ(thread.id(), 0U);
  go.count_down();
  EXPECT_TRUE(done.wait_for(1min));
}

TEST(VirtualThreadTest, ThreadsOfBothKindsJoinItAtOnce) {
  Latch go(1);
  int result = 0;
  auto thread = start_virtual_thread([&] {
    go.wait();
    result = 42;
  });
  const auto join = [&] {
    thread.join();
    EXPECT_EQ(result, 42);
  };
  const std::jthread platform(join);
  const std::array others{start_virtual_thread(join), start_virtual_thread(join), start_virtual_thread(join)};
  go.count_down();
  join();
}

TEST(VirtualThreadTest, CannotJoinItselfButMayDropItsOwnHandle) {
  Latch handle_is_set(1);
  Latch done(1);
  VirtualThread self;
  self = start_virtual_thread([&] {
    handle_is_set.wait();
    EXPECT_THROW(self.join(), std::system_error);
    self = VirtualThread();
    EXPECT_TRUE(this_thread::stop_requested());
    done.count_down();
  });
  handle_is_set.count_down();
  done.wait();
}

TEST(VirtualThreadTest, AFailureGoesToTheUncaughtHandlerAndJoinReturns) {
  std::vector<std::string> failed;
  set_uncaught_handler([&](const std::exception_ptr& error) {
    EXPECT_THROW(std::rethrow_exception(error), std::out_of_range);
    failed.push_back(this_thread::name());
  });
  start_virtual_thread({.name = "fails"}, [] { throw std::out_of_range("no"); }).join();
  start_virtual_thread({.name = "cancelled"}, [] { throw Cancelled(); }).join();
  set_uncaught_handler(nullptr);
  EXPECT_THAT(failed, testing::ElementsAre("fails"));
}

TEST(VirtualThreadTest, HasTheStackThatItAskedFor) {
  constexpr std::size_t kFrame = std::size_t{3} << 20U;
  auto thread = start_virtual_thread({.stack_size = 4 << 20}, [] {
    std::array<volatile char, kFrame> frame{};
    EXPECT_EQ(frame.front() + frame.back(), 0);
  });
}

TEST(VirtualThreadTest, ABadStackSizeIsNamedAndTheBodyDestroyed) {
  const auto capture = std::make_shared<int>();
  for (const std::size_t size : {(std::size_t{1} << 30U) + 1, SIZE_MAX}) {
    EXPECT_THAT([&] { start_virtual_thread({.stack_size = size}, [capture] {}).join(); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("ThreadOptions::stack_size")));
  }
  EXPECT_EQ(capture.use_count(), 1);
}

}  // namespace
}  // namespace bobbin::test
