#include "park/wait_queue.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include <bobbin/park/sleep.hpp>
#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

// Waits whatever the queue holds.
WaitResult always_wait(const Wait& wait, QueueTicket& ticket) {
  return wait_in_queue(wait, ticket, [](WaitQueue&) { return true; }, [](WaitQueue&) {});
}

// Whether the queue holds exactly these, in this order.
bool holds(const WaitQueue& queue, const std::deque<WaitNode*>& expected) {
  std::deque<WaitNode*> found;
  if (!queue.empty()) {
    for (WaitNode& node : queue.front()->waiters) found.push_back(&node);
  }
  return found == expected && (found.empty() || queue.front() == found.front());
}

// Only nodes, no threads: some ten keys share each bucket's tree. --gtest_random_seed repeats a run.
TEST(WaitQueueTreeTest, ManyKeysKeepTheirOwnWaitersInOrder) {
  const int seed = testing::UnitTest::GetInstance()->random_seed();
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  std::mt19937_64 random(static_cast<std::uint64_t>(seed));
  const std::vector<char> addresses(std::size_t{1} << 20U);
  std::vector<std::pair<const void*, std::deque<WaitNode*>>> keys(20'000);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i].first = &addresses[(i * 52) + (random() % 52)];

  std::deque<WaitNode> nodes;
  const auto remove_any = [&](WaitQueue& queue, std::deque<WaitNode*>& model) {
    const auto leaving = model.begin() + static_cast<std::ptrdiff_t>(random() % model.size());
    queue.remove(**leaving);
    model.erase(leaving);
  };
  for (int step = 0; step < 60'000; ++step) {
    auto& [key, model] = keys[random() % keys.size()];
    WaitQueue queue(key);
    if (!model.empty() && random() % 2 == 0) remove_any(queue, model);
    if (random() % 4 == 0) continue;
    WaitNode& node = nodes.emplace_back(current_parker());
    const bool at_back = random() % 2 == 0;
    queue.insert(node, at_back ? QueueEnd::kBack : QueueEnd::kFront);
    at_back ? model.push_back(&node) : model.push_front(&node);
  }
  std::ranges::shuffle(keys, random);
  for (auto& [key, model] : keys) {
    WaitQueue queue(key);
    ASSERT_TRUE(holds(queue, model));
    while (!model.empty()) remove_any(queue, model);
    ASSERT_TRUE(queue.empty());
  }
}

class WaitQueueTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(WaitQueueTest);

TEST_P(WaitQueueTest, AWaitThatIsNotNeededIgnoresStopAndDeadline) {
  run([this] {
    StopState stopped;
    stopped.request_stop(StopCause::kRequested);
    const StopBinding binding(&stopped);
    EXPECT_EQ(wait_in_queue({.object = this, .deadline = now()}, [] { return false; }), WaitResult::kSignalled);
    EXPECT_EQ(wait_in_queue({.object = this}, [] { return true; }), WaitResult::kStopped);
  });
  EXPECT_TRUE(WaitQueue(this).empty());
}

TEST_P(WaitQueueTest, WaitersAreWokenInOrderAndTradeTokens) {
  std::array<QueueTicket, 3> tickets{{{.token = 1}, {.token = 2}, {.token = 3, .end = QueueEnd::kFront}}};
  std::vector<test::AnyThread> threads;
  for (QueueTicket& ticket : tickets) {
    threads.push_back(start([&] { EXPECT_EQ(always_wait({.object = this}, ticket), WaitResult::kSignalled); }));
    ASSERT_TRUE(test::eventually_queued(this, threads.size()));
  }
  for (std::uintptr_t place = 10; place <= 30; place += 10) {
    WaitQueue queue(this);
    queue.wake_front(place + queue.front()->token);
  }
  threads.clear();
  EXPECT_EQ(tickets[2].token, 13);
  EXPECT_EQ(tickets[0].token, 21);
  EXPECT_EQ(tickets[1].token, 32);
}

TEST_P(WaitQueueTest, AWaiterThatGivesUpSeesTheQueueWithoutItself) {
  ManualClock clock;
  std::uintptr_t next_token = 0;
  auto timed = start([&] {
    QueueTicket ticket{.token = 1};
    const auto note_next = [&](WaitQueue& queue) { next_token = queue.front()->token; };
    EXPECT_EQ(wait_in_queue(
                  {.object = this, .deadline = now() + 1s}, ticket, [](WaitQueue&) { return true; }, note_next),
              WaitResult::kTimedOut);
  });
  clock.wait_for_timers(1);
  QueueTicket ticket{.token = 2};
  auto untimed = start([&] { EXPECT_EQ(always_wait({.object = this}, ticket), WaitResult::kSignalled); });
  ASSERT_TRUE(test::eventually_queued(this, 2));
  clock.advance(1s);
  timed.join();
  EXPECT_EQ(next_token, 2);
  wake_all(this);
}

TEST_P(WaitQueueTest, AClaimedWaiterTakesItsSignalThoughItsTimeIsUp) {
  ManualClock clock;
  QueueTicket ticket;
  std::atomic<Parker*> waiter{nullptr};
  auto thread = start([&] {
    waiter = &current_parker();
    const Wait wait{.reason = WaitReason::kQueue, .object = this, .deadline = now() + 1s};
    EXPECT_EQ(always_wait(wait, ticket), WaitResult::kSignalled);
  });
  ASSERT_TRUE(
      test::eventually([&] { return waiter != nullptr && waiter.load()->wait_reason() == WaitReason::kQueue; }));
  {
    WaitQueue queue(this);
    Parker& parker = queue.front()->parker;
    clock.advance(1s);
    EXPECT_TRUE(test::eventually([&] { return parker.wait_reason() == WaitReason::kNone; }));
    queue.wake_front(7);
  }
  thread.join();
  EXPECT_EQ(ticket.token, 7);
}

TEST_P(WaitQueueTest, EveryWakeIsTakenOnceThoughTimeoutsAndStopsRaceWithIt) {
  std::atomic<int> waiting{4};
  std::atomic<int> taken{0};
  std::atomic<int> given{0};
  std::array<test::AnyThread, 4> waiters;
  for (test::AnyThread& waiter : waiters) {
    waiter = start([&] {
      for (int round = 0; round < 200; ++round) {
        QueueTicket ticket;
        const auto wait = [&](Deadline deadline) {
          return always_wait({.object = this, .deadline = deadline}, ticket);
        };
        const Deadline soon = now() + (round * 1us);
        const WaitResult result = round % 2 == 0 ? wait(soon) : with_deadline(soon, [&] { return wait(kNever); });
        EXPECT_EQ(ticket.token, result == WaitResult::kSignalled ? 1U : 0U);
        taken += static_cast<int>(ticket.token);
      }
      --waiting;
    });
  }
  run([&] {
    for (; waiting > 0; this_thread::sleep_for(20us)) {
      WaitQueue queue(this);
      if (queue.empty()) continue;
      queue.wake_front(1);
      ++given;
    }
  });
  EXPECT_EQ(taken.load(), given.load());
  EXPECT_TRUE(WaitQueue(this).empty());
}

}  // namespace
}  // namespace bobbin::detail
