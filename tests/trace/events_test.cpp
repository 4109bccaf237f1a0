#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/trace/events.hpp>

#include "support/gate.hpp"
#include "support/waiting.hpp"
#include "trace/publish.hpp"

namespace bobbin {
namespace {

void publish(const Event& event) { detail::notify_subscribers(event); }

TEST(EventsTest, EveryListenerReceivesWhatIsPublishedWhileItLives) {
  std::string received;
  publish({.reason = "a"});
  const EventSubscription first([&](const Event& event) { received += "1" + event.reason; });
  {
    const EventSubscription second([&](const Event& event) { received += "2" + event.reason; });
    publish({.reason = "b"});
  }
  publish({.reason = "c"});
  EXPECT_EQ(received, "1b2b1c");
}

TEST(EventsTest, AnEmptyListenerIsRefused) {
  EXPECT_THROW(const EventSubscription none(nullptr), std::invalid_argument);
}

TEST(EventsTest, AListenerThatThrowsIsPrintedAndHarmsNoOther) {
  int received = 0;
  const EventSubscription thrower([](const Event&) { throw std::logic_error("two\nlines"); });
  const EventSubscription other([&](const Event&) { ++received; });
  testing::internal::CaptureStderr();
  publish({});
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "bobbin: an event listener threw \"std::logic_error: two\\nlines\"\n");
  EXPECT_EQ(received, 1);
}

TEST(EventsTest, AListenerMayPublishAndEndAnotherSubscription) {
  std::string received;
  std::optional<EventSubscription> next;
  const EventSubscription first([&](const Event& event) {
    if (event.reason != "outer") return;
    publish({.reason = "inner"});
    next.reset();
  });
  next.emplace([&](const Event& event) { received += event.reason; });
  publish({.reason = "outer"});
  EXPECT_EQ(received, "inner");
}

TEST(EventsTest, EndingASubscriptionWaitsForACallInProgress) {
  test::Gate called;
  test::Gate may_return;
  std::atomic<int> probes_received{0};
  std::atomic<bool> returned{false};
  auto subscription = std::make_unique<EventSubscription>([&](const Event& event) {
    if (event.reason == "probe") {
      ++probes_received;
      return;
    }
    called.open();
    may_return.wait();
    returned = true;
  });
  const std::jthread publisher([] { publish({}); });
  called.wait();
  const std::jthread ender([&] {
    subscription.reset();
    EXPECT_TRUE(returned);
  });
  // It gets no new event once its destructor has begun.
  EXPECT_TRUE(test::eventually([&] {
    publish({.reason = "probe"});
    return probes_received.exchange(0) == 0;
  }));
  may_return.open();
}

TEST(EventsTest, SubscriptionsComeAndGoUnderConcurrentPublishers) {
  const auto keep_publishing = [](const std::stop_token& token) {
    while (!token.stop_requested()) publish({});
  };
  const std::jthread one(keep_publishing);
  const std::jthread another(keep_publishing);
  for (int round = 0; round < 300; ++round) {
    const auto calls = std::make_unique<std::atomic<int>>(0);  // on the heap, so that a sanitizer sees a late call
    const EventSubscription subscription([&](const Event&) { ++*calls; });
    publish({});
    EXPECT_GE(*calls, 1);
  }
}

}  // namespace
}  // namespace bobbin
