#include "offload/offload_lane.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <string>
#include <system_error>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/timer/manual_clock.hpp>

#include "support/gate.hpp"
#include "support/no_room_for_threads.hpp"
#include "support/waiting.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

// A lane is never destroyed, since nobody joins its threads.
OffloadLane& fresh_lane(std::size_t max_threads, Duration keep_alive = 1ms) {
  static auto* const lanes = new std::deque<OffloadLane>;
  return lanes->emplace_back("test-lane", max_threads, keep_alive);
}

void post_to(OffloadLane& lane, std::function<void()> body) {
  OwnedWork work = make_work(std::move(body));
  lane.post(*work);
  std::ignore = work.release();
}

TEST(OffloadLaneTest, WorkBeyondTheLimitRunsInOrderUnlessWithdrawn) {
  OffloadLane& lane = fresh_lane(1);
  test::Gate released;
  test::Gate done;
  std::string order;
  post_to(lane, [&] { released.wait(); });
  const OwnedWork withdrawn = make_work([&] { order += "x"; });
  post_to(lane, [&] { order += "a"; });
  lane.post(*withdrawn);
  post_to(lane, [&] { order += "b"; });
  post_to(lane, [&] { done.open(); });
  EXPECT_TRUE(lane.withdraw(*withdrawn));
  EXPECT_FALSE(lane.withdraw(*withdrawn));
  released.open();
  done.wait();
  EXPECT_EQ(order, "ab");
}

TEST(OffloadLaneTest, AnIdleThreadEndsInRealTime) {
  const ManualClock clock;
  std::atomic<pid_t> thread{0};
  post_to(fresh_lane(1), [&] { thread = gettid(); });
  EXPECT_TRUE(test::eventually(
      [&] { return thread != 0 && access(("/proc/self/task/" + std::to_string(thread)).c_str(), F_OK) != 0; }));
}

TEST(OffloadLaneTest, WorkThatComesAsTheLastThreadEndsIsRun) {
  OffloadLane& lane = fresh_lane(1, 20us);
  int runs = 0;
  for (int round = 0; round < 300; ++round) {
    test::Gate done;
    post_to(lane, [&] {
      ++runs;
      done.open();
    });
    done.wait();
    std::this_thread::sleep_for(round * 200ns);
  }
  EXPECT_EQ(runs, 300);
}

TEST(OffloadLaneTest, WithoutRoomForThreadsWorkIsRefusedOrWaitsForOneThatRuns) {
  OffloadLane& lane = fresh_lane(8);
  {
    const test::NoRoomForThreads no_room;
    EXPECT_THROW(post_to(lane, [] { FAIL(); }), std::system_error);
  }
  test::Gate released;
  test::Gate done;
  post_to(lane, [&] { released.wait(); });
  const test::NoRoomForThreads no_room;
  post_to(lane, [&] { done.open(); });
  released.open();
  done.wait();
}

}  // namespace
}  // namespace bobbin::detail
