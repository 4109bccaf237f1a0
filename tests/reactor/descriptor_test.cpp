#include "reactor/descriptor.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <latch>
#include <thread>

#include <gtest/gtest.h>

#include "base/platform_thread.hpp"
#include "reactor/descriptor_table.hpp"
#include "reactor/poll_for_input.hpp"
#include "reactor/poller.hpp"
#include "support/waiting.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

Descriptor open_counter() { return Descriptor::take_ownership(OwnedDescriptor(eventfd(0, EFD_NONBLOCK), "eventfd")); }

DescriptorId id_of(const Descriptor& descriptor) {
  return {.number = descriptor.number(), .generation = descriptor_entry(descriptor.number()).generation()};
}

void poll_once(Poller& poller) {
  ReadyEvents ready;
  poller.poll(ready);
  ready.dispatch();
}

// Whether an event on `counter` reaches `poller`.
bool reports(Poller& poller, const Descriptor& counter) {
  const ReadinessCount before = counter.readiness_count(Direction::kRead);
  EXPECT_EQ(eventfd_write(counter.number(), 1), 0);
  poll_once(poller);
  return counter.readiness_count(Direction::kRead) != before;
}

TEST(Descriptor, AWaitEndsAtAnEventOrAtItsDeadline) {
  const Descriptor counter = open_counter();
  const ReadinessCount seen = counter.readiness_count(Direction::kRead);
  EXPECT_FALSE(counter.await_readiness(Direction::kRead, seen, deadline_after(1ms)));
  ASSERT_EQ(eventfd_write(counter.number(), 1), 0);
  EXPECT_TRUE(counter.await_readiness(Direction::kRead, seen, kNever));
  EXPECT_NE(counter.readiness_count(Direction::kRead), seen);
  counter.close();
}

TEST(Descriptor, AStaleCopyNeverReachesTheNumbersNextOwner) {
  const Descriptor stale = open_counter();
  const int number = stale.number();
  stale.close();
  const Descriptor newer = open_counter();
  ASSERT_EQ(newer.number(), number);

  EXPECT_EQ(stale.number(), -1);
  EXPECT_EQ(stale.use([](int /*number*/) { return 0L; }), -EBADF);
  EXPECT_TRUE(stale.await_readiness(Direction::kRead, stale.readiness_count(Direction::kRead), kNever));
  stale.close();
  EXPECT_NE(fcntl(number, F_GETFD), -1);
  newer.close();
}

TEST(Descriptor, CloseWaitsForAUseToEnd) {
  const Descriptor counter = open_counter();
  std::latch in_use(1);
  std::atomic<pid_t> closer_id{0};
  std::atomic<bool> has_closed{false};
  const std::jthread closer([&] {
    closer_id = gettid();
    in_use.wait();
    counter.close();
    has_closed = true;
  });
  const long flags = counter.use([&](int number) -> long {
    in_use.count_down();
    // Once close() has ended the generation, it either sleeps until this use ends or, wrongly, returns.
    EXPECT_TRUE(test::eventually([&] { return counter.number() == -1; }));
    EXPECT_TRUE(test::eventually([&] { return has_closed || is_runnable(closer_id) == false; }));
    EXPECT_FALSE(has_closed);
    return fcntl(number, F_GETFD);
  });
  EXPECT_NE(flags, -1);
}

TEST(Descriptor, TheClosersOfTwoGenerationsBothWaitForOneUse) {
  const Descriptor counter = open_counter();
  DescriptorEntry& entry = descriptor_entry(counter.number());
  const OwnedDescriptor owned(counter.number(), "eventfd");
  for (int round = 0; round < 200; ++round) {
    const std::uint32_t first = entry.begin_use();
    std::vector<std::jthread> closers;
    for (const std::uint32_t generation : {first, first + 1}) {
      closers.emplace_back([&entry, generation] { EXPECT_TRUE(entry.end_generation(generation)); });
      while (entry.generation() == generation) std::this_thread::yield();
    }
    entry.end_use();
  }
}

TEST(Poller, IgnoresTheEventsOfAClosedDescriptorsDuplicate) {
  Poller poller;
  const Descriptor old = open_counter();
  const DescriptorId id = id_of(old);
  const OwnedDescriptor duplicate(dup(id.number), "dup");
  ASSERT_EQ(poller.watch(id), 0);
  old.close();
  const Descriptor newer = open_counter();
  ASSERT_EQ(newer.number(), id.number);

  const ReadinessCount before = newer.readiness_count(Direction::kRead);
  ASSERT_EQ(eventfd_write(duplicate.get(), 1), 0);
  poll_once(poller);
  EXPECT_EQ(newer.readiness_count(Direction::kRead), before);
  newer.close();
}

TEST(Poller, DropsADescriptorWhoseEventsKeepFindingNoWaiter) {
  Poller poller;
  const Descriptor counter = open_counter();
  DescriptorEntry& entry = descriptor_entry(counter.number());
  Watchlist::Watch watch{{}, nullptr, &entry, id_of(counter), EPOLLIN};
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(entry.add(watch, poller), 0);
    entry.remove(watch);
    int reported = 0;
    while (reported < 100 && reports(poller, counter)) ++reported;
    EXPECT_GT(reported, 1);
    EXPECT_LT(reported, 100);
  }
  counter.close();
}

TEST(Poller, EveryInterruptEndsAWait) {
  ReadyEvents ready;
  Poller poller;
  for (int round = 0; round < 3; ++round) {
    const std::jthread interrupter([&] { poller.interrupt(); });
    poller.wait(ready, kNever);
  }
  EXPECT_EQ(poll_for_input(poller.number()), 0) << "an interrupt would end a second wait";
}

}  // namespace
}  // namespace bobbin::detail
