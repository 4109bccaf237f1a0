// When a thief finds a queue worth stealing from. The threads never run, and the times are made up.

#include "vthread/scheduler/run_queue.hpp"

#include <memory>
#include <vector>

#include <gtest/gtest.h>

#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/threads.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

class RunQueueTest : public testing::Test {
 protected:
  ~RunQueueTest() override {
    while (queue_.pop() != nullptr) continue;
  }

  ThreadControl& push_new() {
    ThreadControl& thread = *threads_.emplace_back(std::make_unique<ThreadControl>(core_, StackClass{}));
    queue_.push(thread);
    return thread;
  }

  void push_new(int count) {
    for (; count > 0; --count) push_new();
  }

  // Takes the first thread and queues it again, `count` times, and so keeps the queue's length.
  void rotate(int count) {
    for (; count > 0; --count) queue_.push(*queue_.pop());
  }

  void let_all_begin() {
    for (std::size_t left = queue_.size(); left > 0; --left) {
      ThreadControl& thread = *queue_.pop();
      thread.carrier.store(core_.carriers().front());
      queue_.push(thread);
    }
  }

  bool has_backlog_after(std::chrono::microseconds time) { return queue_.has_backlog(time_ += time); }

  Scheduler scheduler_{test::one_carrier()};
  SchedulerCore& core_ = SchedulerCore::of(scheduler_);
  std::vector<std::unique_ptr<ThreadControl>> threads_;
  RunQueue queue_;
  Deadline time_ = Deadline() + 1h;
};

TEST_F(RunQueueTest, TwoThreadsThatTakeTurnsAreNoBacklog) {
  push_new(1);
  let_all_begin();
  EXPECT_FALSE(has_backlog_after(100us));
  rotate(1000);
  EXPECT_FALSE(has_backlog_after(100us));
}

TEST_F(RunQueueTest, TheRootsOfATreeAreABacklogWhileItsLeavesComeAndGo) {
  push_new(9);
  EXPECT_FALSE(has_backlog_after(100us));
  for (int leaf = 0; leaf < 1000; ++leaf) ASSERT_TRUE(queue_.try_remove(push_new()));
  EXPECT_TRUE(has_backlog_after(100us));
}

TEST_F(RunQueueTest, SoAreThoseOfAWideTreeWhoseFirstPartsAreBeingJoined) {
  push_new(1000);
  EXPECT_FALSE(has_backlog_after(100us));
  for (std::size_t part = 0; part < 5; ++part) {
    ASSERT_TRUE(queue_.try_remove(*threads_[part]));
    for (int leaf = 0; leaf < 100; ++leaf) ASSERT_TRUE(queue_.try_remove(push_new()));
  }
  EXPECT_TRUE(has_backlog_after(100us));
}

TEST_F(RunQueueTest, NewThreadsAreABacklogOnlyIfEachRunsForLongerThanItsMoveTakes) {
  push_new(1000);
  EXPECT_FALSE(has_backlog_after(100us));
  rotate(1000);
  EXPECT_FALSE(has_backlog_after(100us));
  rotate(100);
  EXPECT_TRUE(has_backlog_after(100us));
}

TEST_F(RunQueueTest, ManyThreadsThatHaveBegunAreABacklogHoweverShortTheirTurns) {
  push_new(1000);
  let_all_begin();
  EXPECT_FALSE(has_backlog_after(100us));
  rotate(1000);
  EXPECT_TRUE(has_backlog_after(100us));
}

}  // namespace
}  // namespace bobbin::detail
