#include <cerrno>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bobbin/offload/offload.hpp>
#include <bobbin/trace/span.hpp>

#include "park/parker.hpp"
#include "support/thread_kinds.hpp"
#include "trace/recorder.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class WaitEventTest : public OnEveryThreadKind {
 protected:
  WaitEventTest() { set_wait_threshold(Duration()); }
  ~WaitEventTest() override { set_wait_threshold(10ms); }

  /// Starts a thread called "waiter", and returns once that waits in `body`.
  AnyThread start_waiter(const std::function<void()>& body) {
    AnyThread thread = start([this, body] {
      this_thread::set_name("waiter");
      parker_ = &detail::current_parker();
      body();
    });
    EXPECT_TRUE(eventually(
        [&] { return parker_ != nullptr && (parker_.load()->is_parked() || parker_.load()->is_blocked()); }));
    return thread;
  }

  Event await_wait_for(const std::string& reason) {
    return log_.await(
        [&](const Event& event) { return event.thread_name == "waiter" && event.reason.starts_with(reason); });
  }

  EventLog log_{{EventKind::kThreadWait, EventKind::kSpan}};
  std::atomic<detail::Parker*> parker_ = nullptr;
};
BOBBIN_ON_EVERY_THREAD_KIND(WaitEventTest);

[[gnu::noinline]] void wait_for_delivery(Latch& latch) { latch.wait(); }

TEST_P(WaitEventTest, SaysForWhatWhereAndWhoWokeItThoughThatHasEnded) {
  Latch latch(1);
  const AnyThread waiter = start_waiter([&] {
    errno = EDOM;
    wait_for_delivery(latch);
    EXPECT_EQ(errno, EDOM);
  });
  std::uint64_t waker = 0;
  run([&] {
    this_thread::set_name("courier");
    waker = this_thread::id();
    latch.count_down();
  });
  const Event event = await_wait_for("a latch");
  EXPECT_EQ(event.reason, fmt::format("a latch at {}", fmt::ptr(&latch)));
  EXPECT_EQ(event.waker_id, waker);
  EXPECT_EQ(event.source, "courier");
  EXPECT_GT(event.ready_time, 0ns);
  EXPECT_LT(event.ready_time, event.duration);
  EXPECT_THAT(event.stack, Contains(HasSubstr("wait_for_delivery")));
}

TEST_P(WaitEventTest, AStopIsFromItsRequester) {
  AnyThread waiter = start_waiter([] { Latch(1).wait(); });
  waiter.request_stop();
  EXPECT_EQ(await_wait_for("a latch").waker_id, this_thread::id());
}

TEST_P(WaitEventTest, AThreadIsReadyFromItsDeadlineOn) {
  const auto thread = start([] {
    this_thread::set_name("waiter");
    while (true) this_thread::sleep_for(2ms);
  });
  const Event event = await_wait_for("a sleep");
  EXPECT_EQ(event.source, "its timer");
  EXPECT_EQ(event.waker_id, 0U);
  EXPECT_LE(event.duration - event.ready_time, 2ms);
}

TEST_P(WaitEventTest, OnlyWaitsOverTheThresholdAreRecorded) {
  const auto count_after_wait = [&](Duration threshold, const std::string& name) {
    detail::lease_events(1, detail::set_of(EventKind::kThreadWait), kNever, threshold);
    Latch latch(1);
    parker_ = nullptr;
    AnyThread waiter = start_waiter([&] {
      this_thread::set_name(name);
      latch.wait();
    });
    latch.count_down();
    waiter.join();
    detail::lease_events(1, 0, kNever);
    return std::ranges::count(detail::read_recording().events, name, &Event::thread_name);
  };
  const std::string prefix = testing::PrintToString(GetParam());
  EXPECT_EQ(count_after_wait(1h, prefix + " short"), 0);
  EXPECT_EQ(count_after_wait(0s, prefix + " long"), 1);
}

TEST_P(WaitEventTest, SpansNestAndCarryTheNameThatTheThreadHasAtTheirEnd) {
  run([] {
    const Span outer(std::string("outer, from a temporary"));
    const Span inner("inner");
    this_thread::set_name("request 7");
  });
  const Event outer = log_.await([](const Event& event) { return event.source == "outer, from a temporary"; });
  const Event inner = log_.await([](const Event& event) { return event.source == "inner"; });
  EXPECT_EQ(outer.thread_name, "request 7");
  EXPECT_LE(outer.time, inner.time);
  EXPECT_GE(outer.time + outer.duration, inner.time + inner.duration);
}

TEST(CarrierWaitEventTest, StartingYieldingAndABlockingCallAreWaitsToo) {
  set_wait_threshold(Duration());
  EventLog log({EventKind::kThreadWait});
  const auto thread = start_virtual_thread([] {
    this_thread::set_name("begun");
    this_thread::yield();
    offload([] {});
  });
  const auto await = [&](const std::string& name, const std::string& reason) {
    return log.await([&](const Event& event) {
      return event.thread_id == thread.id() && event.thread_name == name && event.reason == reason;
    });
  };
  const Event start = await("", "a carrier");
  EXPECT_EQ(start.waker_id, this_thread::id());
  EXPECT_EQ(start.ready_time, start.duration);
  EXPECT_EQ(await("begun", "a carrier").waker_id, 0U);
  EXPECT_EQ(await("begun", "a blocking call to return").ready_time, 0ns);
  set_wait_threshold(10ms);
}

}  // namespace
}  // namespace bobbin::test
