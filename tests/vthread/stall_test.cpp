#include <bobbin/sync/mutex.hpp>

#include "support/no_room_for_threads.hpp"
#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

bool is_spare_failure(const Event& event) { return event.kind == EventKind::kSpareCarrierFailed; }

TEST(StallTest, IsReportedWhileItLastsAndOtherCarriersAndNewThreadsCarryOn) {
  EventLog log;
  Scheduler scheduler({.name = "shop", .carriers = 2});
  Latch neighbour_began(1);
  Latch wake_up(1);
  std::atomic<bool> neighbour_woke = false;
  std::atomic<int> ticks = 0;
  VirtualThread ticker;
  auto spinner = scheduler.start({.name = "spinner"}, [&] {
    auto neighbour = start_virtual_thread([&] {
      neighbour_began.count_down();
      wake_up.wait();
      neighbour_woke = true;
    });
    neighbour_began.wait();
    wake_up.count_down();
    ticker = start_virtual_thread([&] {
      for (;; ++ticks) this_thread::sleep_for(1ms);
    });
    spin_until_stopped();
  });

  ASSERT_TRUE(eventually([&] { return ticks > 0; }));
  const Event stall = log.await_stall_of(spinner);
  EXPECT_EQ(stall.kind, EventKind::kVirtualThreadPinned);
  EXPECT_EQ(stall.thread_name, "spinner");
  EXPECT_THAT(stall.source, testing::StartsWith("shop-"));
  EXPECT_GE(stall.duration, 20ms);
  EXPECT_TRUE(eventually([&] { return scheduler.stats().stuck_carriers >= 1; }));

  const int ticks_before = ticks;
  run_threads(scheduler, 20, [](std::size_t) { this_thread::sleep_for(1ms); });
  EXPECT_TRUE(eventually([&] { return ticks > ticks_before + 5; }));

  spinner = VirtualThread();
  ticker = VirtualThread();
  EXPECT_TRUE(neighbour_woke);
  EXPECT_TRUE(eventually([&] { return scheduler.stats().stuck_carriers == 0; }));
}

TEST(StallTest, SaysWhyTheCarrierIsHeld) {
  EventLog log;
  Scheduler scheduler(one_carrier());
  // A thread that is still beginning on a slow machine may be reported for that, so each stall comes after a yield.
  const auto expect_reason = [&](const std::string& reason, const std::function<void()>& stall) {
    const auto thread = scheduler.start([&] {
      this_thread::yield();
      stall();
    });
    log.await([&](const Event& event) { return event.thread_id == thread.id() && event.reason == reason; });
  };
  expect_reason("running without waiting", spin_until_stopped);
  expect_reason("pinned while waiting for a sleep to end", [] {
    const PinGuard pin;
    this_thread::sleep_for(1h);
  });
  expect_reason("blocked in a call that does not park", [] {
    std::atomic<bool> stopped = false;
    const std::stop_callback on_stop(this_thread::stop_token(), [&] {
      stopped = true;
      stopped.notify_one();
    });
    stopped.wait(false);
  });
  EXPECT_GE(scheduler.stats().stalls, 3U);
}

std::uint64_t switches_of_carrier() { return detail::Carrier::current()->heartbeat().switches(); }

TEST(StallTest, AChildsEndCountsAsASwitchSoAJoinerThatStallsNextIsReportedToo) {
  EventLog log;
  Scheduler scheduler(one_carrier());
  std::atomic<std::uint64_t> child_id = 0;
  std::atomic<bool> child_was_reported = false;
  const auto joiner = scheduler.start([&] {
    start_virtual_thread([] {}).join();  // leaves a cached stack, so that the next join switches straight to its child
    std::uint64_t switches_in_child = 0;
    start_virtual_thread([&] {
      switches_in_child = switches_of_carrier();
      child_id = this_thread::id();
      while (!child_was_reported) continue;
    }).join();
    EXPECT_GT(switches_of_carrier(), switches_in_child);
    spin_until_stopped();
  });
  const Event first = log.await([&](const Event& event) { return child_id != 0 && event.thread_id == child_id; });
  child_was_reported = true;
  const Event second =
      log.await([&](const Event& event) { return event.thread_id == joiner.id() && event.time >= first.time; });
  EXPECT_GE(second.time, first.time + first.duration);
}

TEST(StallTest, WithEveryCarrierStuckSparesTakeNewThreadsAndEndThoughThoseLiveOn) {
  Scheduler scheduler({.carriers = 2});
  const std::size_t threads_before = platform_thread_count();
  for (int round = 0; round < 2; ++round) {
    std::atomic<int> spinning = 0;
    std::vector<VirtualThread> spinners(3);
    for (VirtualThread& spinner : spinners) {
      spinner = scheduler.start([&] {
        ++spinning;
        spin_until_stopped();
      });
    }
    ASSERT_TRUE(eventually([&] { return spinning == 3; }));
    Latch began(1);
    Latch go_on(1);
    auto resident = scheduler.start([&] {
      began.count_down();
      go_on.wait();
    });
    began.wait();
    EXPECT_GE(scheduler.stats().spares, 2U);

    spinners.clear();
    EXPECT_TRUE(eventually([&] { return scheduler.stats().spares == 0; }));
    go_on.count_down();
    resident.join();
  }
  EXPECT_TRUE(eventually([&] { return platform_thread_count() <= threads_before; }));
}

TEST(StallTest, SparesStayUnderTheirLimitWhichIsNamed) {
  EventLog log;
  Scheduler scheduler({.carriers = 1, .max_spares = 2});
  Latch go_on(1);
  std::vector<VirtualThread> pinned(10);
  for (VirtualThread& thread : pinned) {
    thread = scheduler.start([&] {
      const PinGuard pin;
      go_on.wait();
    });
  }
  EXPECT_THAT(log.await(is_spare_failure).reason, testing::HasSubstr("SchedulerOptions::max_spares"));
  EXPECT_EQ(scheduler.stats().carriers, 3U);
  go_on.count_down();
  for (VirtualThread& thread : pinned) thread.join();
  EXPECT_TRUE(eventually([&] { return scheduler.stats().spares == 0; }));
}

TEST(StallTest, ASpareThatCannotStartIsReportedAndStartsLater) {
  EventLog log;
  Scheduler scheduler({.carriers = 1});
  Latch spin(1);
  Latch go_on(1);
  auto next = scheduler.start([&] { go_on.wait(); });
  std::optional<NoRoomForThreads> no_room;
  const auto spinner = scheduler.start([&] {
    spin.wait();
    go_on.count_down();
    spin_until_stopped();
  });
  ASSERT_TRUE(eventually_queued(&go_on, 1) && eventually_queued(&spin, 1));
  // A slow start may have called for a spare. None is called for once the carrier sleeps.
  detail::Carrier& carrier = *detail::SchedulerCore::of(scheduler).carriers().front();
  ASSERT_TRUE(eventually([&] { return carrier.heartbeat().is_asleep() && scheduler.stats().spares == 0; }));
  no_room.emplace();
  spin.count_down();
  EXPECT_THAT(log.await(is_spare_failure).reason, testing::HasSubstr("RLIMIT_NPROC"));
  no_room.reset();
  EXPECT_TRUE(next.join_for(1min));
}

TEST(StallTest, AThreadPastItsSliceYieldsAtACallThatMightWait) {
  Scheduler scheduler(one_carrier());
  const auto busy = scheduler.start([] {
    Mutex uncontended;
    while (!this_thread::stop_requested()) const std::scoped_lock lock(uncontended);
  });
  EXPECT_TRUE(scheduler.start([] { this_thread::sleep_for(1ms); }).join_for(1min));
}

TEST(StallTest, APinnedThreadNeverYields) {
  EventLog log;
  Scheduler scheduler(one_carrier());
  const auto busy = scheduler.start([] {
    const PinGuard pin;
    Mutex uncontended;
    while (!this_thread::stop_requested()) const std::scoped_lock lock(uncontended);
  });
  auto next = scheduler.start([] {});
  log.await_stall_of(busy);
  EXPECT_FALSE(next.join_for(0s));
  busy.request_stop();
}

TEST(StallDeathTest, IsPrintedOnRequest) {
  const auto stall = [] {
    set_variable("BOBBIN_TRACE_PINNED", "short");
    EventLog log;
    const auto spinner = start_virtual_thread({.name = "a\033[2Jb"}, spin_until_stopped);
    log.await_stall_of(spinner);
    std::_Exit(0);
  };
  EXPECT_EXIT(stall(), testing::ExitedWithCode(0),
              R"(bobbin: thread #[0-9]+ "a\\x1b\[2Jb" has held the carrier "carrier-[0-9]+" for [0-9]+ ms)");
}

}  // namespace
}  // namespace bobbin::test
