#include "trace/recorder.hpp"

#include <latch>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bobbin/pool/scheduled_thread_pool.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/pool/work_stealing_pool.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/vthread/virtual_thread.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "base/clock.hpp"
#include "trace/event_demand.hpp"
#include "trace/publish.hpp"

namespace bobbin::detail {
namespace {

TEST(EventRingTest, KeepsTheNewestWholeAcrossItsEnd) {
  std::array<char, 499> memory{};
  EventRing ring;
  ring.use(memory);
  std::array<char, memory.size()> room{};
  for (std::uint64_t id = 1; id <= 300; ++id) {
    const Event event{.thread_id = id, .reason = std::string(id % 97, 'r'), .stack = {"f", "", std::to_string(id)}};
    ring.add(EventView::of(event));
    std::vector<RecordedEvent> held;
    EventRing::unpack(ring.copy_to(room), held);
    ASSERT_EQ(held.size() + ring.overwritten(), id);
    ASSERT_EQ(held.front().thread_id, ring.overwritten() + 1);
    ASSERT_EQ(held.back().reason, event.reason);
    ASSERT_EQ(held.back().stack, event.stack);
  }
  const std::string before(ring.copy_to(room));
  ring.add({.reason = std::string(600, 'r')});
  EXPECT_EQ(ring.copy_to(room), before);
}

TEST(RecorderTest, MoreThreadsThanRingsLoseNothing) {
  constexpr std::size_t kThreads = kMostRings + 6;
  const std::string huge(100'000, 'x');
  std::latch all_have_one(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      record({.kind = EventKind::kFailureLost, .source = "crowd", .reason = huge});
      all_have_one.arrive_and_wait();
    });
  }
  threads.clear();
  const auto is_cut_short = [](const Event& event) {
    return event.source == "crowd" && event.reason.size() == EventRing::kLongestText;
  };
  EXPECT_EQ(std::ranges::count_if(read_recording().events, is_cut_short), kThreads);
}

TEST(RecorderTest, AKindIsRecordedUntilItsLastLeaseEnds) {
  constexpr EventKind kKind = EventKind::kTaskSpan;
  const Deadline hour = real_now() + std::chrono::hours(1);
  EXPECT_FALSE(is_wanted(kKind));
  lease_events(1, set_of(kKind), kNever);
  lease_events(2, set_of(kKind), hour);
  lease_events(1, 0, kNever);
  EXPECT_TRUE(is_recorded(kKind, hour - std::chrono::seconds(1)));
  EXPECT_FALSE(is_recorded(kKind, hour));
  EXPECT_FALSE(is_wanted(kKind));
}

TEST(SubscriptionTest, ReceivesTheKindsThatItNamesWhileItLives) {
  std::vector<EventKind> received;
  {
    const EventSubscription usual([](const Event& event) { EXPECT_TRUE(contains(kDefaultEvents, event.kind)); });
    const EventSubscription named({EventKind::kVirtualThreadStart, EventKind::kVirtualThreadEnd},
                                  [&](const Event& event) { received.push_back(event.kind); });
    start_virtual_thread([] {}).join();
  }
  EXPECT_THAT(received, testing::ElementsAre(EventKind::kVirtualThreadStart, EventKind::kVirtualThreadEnd));
  EXPECT_FALSE(is_wanted(EventKind::kVirtualThreadStart));
}

TEST(SubscriptionTest, OneThatNamesNoKindsReceivesThreeAndHasNoStacksTaken) {
  std::vector<EventKind> received;
  const EventSubscription plain([&](const Event& event) { received.push_back(event.kind); });
  for (std::size_t kind = 0; kind < kEventKinds; ++kind) notify_subscribers({.kind = static_cast<EventKind>(kind)});
  EXPECT_THAT(received, testing::ElementsAre(EventKind::kVirtualThreadPinned, EventKind::kSpareCarrierFailed,
                                             EventKind::kCommonPoolBlocked));
  EXPECT_FALSE(is_wanted(EventKind::kVirtualThreadPinned));
}

TEST(SubscriptionTest, AnEventKeepsTheOrderOfItsFieldsAndTheNumbersOfItsKinds) {
  const Event event{EventKind{2}, 7, "thread", "source", "reason", std::chrono::seconds(1)};
  EXPECT_EQ(std::tie(event.kind, event.thread_id, event.thread_name, event.source, event.reason, event.duration),
            std::tuple(EventKind::kCommonPoolBlocked, 7U, "thread", "source", "reason", std::chrono::seconds(1)));
}

TEST(SubscriptionTest, AListenerThatCausesItsOwnEventReceivesItOnce) {
  ThreadPool logger({.on_rejection = DiscardPolicy()});
  logger.shutdown();
  int calls = 0;
  const EventSubscription subscription({EventKind::kTaskRejected}, [&](const Event&) {
    if (++calls < 10) logger.execute([] {});
  });
  logger.execute([] {});
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(logger.stats().rejected, 3U);
}

TEST(SubscriptionTest, ReceivesEveryKindOfExecutorRejectUnderNoLock) {
  std::vector<std::string> received;
  ExecutorService* refuser = nullptr;
  const EventSubscription subscription({EventKind::kTaskRejected}, [&](const Event& event) {
    received.push_back(event.reason + ' ' + std::to_string(refuser->stats().rejected));
  });
  const auto submit_after_shutdown = [&](auto service) {
    refuser = &service;
    service.shutdown();
    EXPECT_THROW(service.execute([] {}), Rejected);
  };
  submit_after_shutdown(fixed_thread_pool(1));
  submit_after_shutdown(scheduled_thread_pool(1));
  submit_after_shutdown(work_stealing_pool(1));
  submit_after_shutdown(virtual_thread_per_task_executor());
  EXPECT_EQ(std::exchange(received, {}), std::vector<std::string>(4, "it is shut down 1"));

  Latch gate(1);
  ThreadPool evicting({.queue_capacity = 1, .on_rejection = DiscardOldestPolicy()});
  refuser = &evicting;
  for (int i = 0; i < 3; ++i) evicting.execute([&] { gate.wait(); });
  gate.count_down();
  EXPECT_THAT(received, testing::ElementsAre("a newer one needed its place 1"));
}

}  // namespace
}  // namespace bobbin::detail
