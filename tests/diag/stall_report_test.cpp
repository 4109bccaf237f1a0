#include <poll.h>

#include "diag/children.hpp"
#include "diag/dumps.hpp"
#include "diag/events/recording.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

void sleep_while_pinned() {
  const PinGuard pin;
  this_thread::sleep_for(1h);
}

void block_in_libc() {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  {
    const std::stop_callback on_stop(this_thread::stop_token(), [&] { close(ends[1]); });
    pollfd watched{.fd = ends[0], .events = POLLIN, .revents = 0};
    EXPECT_EQ(poll(&watched, 1, -1), 1);
  }
  close(ends[0]);
}

// A slow machine may report a thread before it reaches the stall, and each stall is reported once. So this retries.
Event report_from_within(void (*stall)(), const std::string& function, const std::string& reason) {
  EventLog log({EventKind::kVirtualThreadPinned});
  Scheduler scheduler(one_carrier());
  Event event;
  EXPECT_TRUE(eventually([&] {
    const auto thread = scheduler.start(stall);
    event = log.await_stall_of(thread);
    return event.reason == reason && testing::Value(event.stack, has_frame(function));
  })) << event.reason
      << testing::PrintToString(event.stack);
  return event;
}

TEST(StallReportTest, APinHasItsCauseAndItsStackWhileItLasts) {
  const Event event = report_from_within(sleep_while_pinned, R"(sleep_while_pinned\(stall_report_test.cpp:[0-9]+\))",
                                         "pinned while waiting for a sleep to end");
  EXPECT_EQ(event.pinned_by, "a PinGuard");
}

TEST(StallReportTest, ABlockingCallHasItsStackAndIsNotDisturbed) {
  const Event event = report_from_within(block_in_libc, "block_in_libc", "blocked in a call that does not park");
  EXPECT_THAT(event.stack, has_frame("poll"));
  EXPECT_EQ(event.pinned_by, "");
}

TEST(StallReportTest, ABusyLoopHasItsStackEvenIfTheProgramBlocksEverySignal) {
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  const Event event = report_from_within(spin_until_stopped, "spin_until_stopped", "running without waiting");
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  EXPECT_THAT(event.stack, has_frame("run_thread"));
}

TEST(StallReportTest, ASubscriptionThatNamesNoKindsGetsAStallOnceAndWaitsForNoStack) {
  Scheduler scheduler(one_carrier());
  Latch notified(1);
  std::vector<Event> plain;
  {
    const EventSubscription subscription([&](const Event& event) {
      if (event.kind == EventKind::kVirtualThreadPinned) plain.push_back(event);
      notified.count_down();
    });
    EventLog log({EventKind::kVirtualThreadPinned});
    const auto thread = scheduler.start(sleep_while_pinned);
    notified.wait();
    log.await_stall_of(thread);
  }
  ASSERT_EQ(plain.size(), 1U);
  EXPECT_THAT(plain[0].stack, testing::IsEmpty());
}

TEST(StallReportTest, TheThresholdMovesTheEventAndNotTheSpare) {
  set_pinned_threshold(Duration::forever());
  EventLog log;
  Scheduler scheduler({.carriers = 1});
  const auto pinned = scheduler.start(sleep_while_pinned);
  EXPECT_TRUE(scheduler.start([] {}).join_for(1min));
  set_pinned_threshold(150ms);
  EXPECT_GE(log.await_stall_of(pinned).duration, 150ms);
  set_pinned_threshold(20ms);
}

// Schedulers that share a name also share their carriers' names, and the watchdog gives them all the same times.
TEST(StallReportTest, ALastingStallIsToldFromAnothersOfTheSameTimeAndSource) {
  EventLog log({EventKind::kVirtualThreadPinned});
  Scheduler scheduler(one_carrier());
  const auto pinned = scheduler.start(sleep_while_pinned);
  Event ended = log.await_stall_of(pinned);
  ++ended.thread_id;
  detail::record(detail::EventView::of(ended));

  const auto recording = detail::take_recording(~detail::EventSet{0}, detail::MissingStacks::kLeave);
  std::vector<std::uint64_t> lasting;
  for (std::size_t i = 0; i < recording.events.size(); ++i) {
    if (recording.lasts[i]) lasting.push_back(recording.events[i].thread_id);
  }
  EXPECT_THAT(lasting, testing::ElementsAre(pinned.id()));
}

class TracePinnedTest : public WithChildren {
 protected:
  // Retries, for the same reason as report_from_within().
  std::string trace(const std::string& level) {
    std::string printed;
    EXPECT_TRUE(eventually([&] {
      Child& program = start({"pinned"}, {"BOBBIN_TRACE_PINNED=" + level, "BOBBIN_PINNED_THRESHOLD_MS=100"});
      EXPECT_TRUE(eventually([&] { return testing::Value(program.errors(), HasSubstr("\"waiter\" was")); }));
      program.finish();
      return testing::Value(printed = program.errors(), HasSubstr("pinned while waiting"));
    }));
    return printed;
  }
};

TEST_F(TracePinnedTest, FullPrintsEveryFrameAndShortTheProgramsOwn) {
  const auto has_header_and_place = AllOf(
      ContainsRegex("\"waiter\" has held the carrier \"shop-1\" for [0-9]{3,} ms, pinned while waiting for a mutex\n"),
      HasSubstr("\"waiter\" was pinned by a PinGuard at\n"), ContainsRegex("stuck_program.cpp:[0-9]+"));
  EXPECT_THAT(trace("full"), AllOf(has_header_and_place, HasSubstr("bobbin::Mutex::lock")));
  EXPECT_THAT(trace("short"), AllOf(has_header_and_place, Not(HasSubstr("bobbin::"))));
}

}  // namespace
}  // namespace bobbin::test
