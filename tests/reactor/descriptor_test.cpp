#include "reactor/descriptor.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <latch>
#include <thread>

#include <gtest/gtest.h>

#include "reactor/descriptor_table.hpp"
#include "reactor/poller.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

Descriptor open_counter() { return Descriptor::adopt(OwnedDescriptor(eventfd(0, EFD_NONBLOCK), "eventfd")); }

Opening opening_of(const Descriptor& descriptor) {
  return {.number = descriptor.number(), .generation = descriptor_entry(descriptor.number()).generation()};
}

void poll_once(Poller& poller) {
  ReadyEvents ready;
  poller.poll(ready);
  ready.dispatch();
}

// Whether an event on `counter` reaches `poller`.
bool reports(Poller& poller, const Descriptor& counter) {
  const Edge before = counter.edge(Direction::kRead);
  EXPECT_EQ(eventfd_write(counter.number(), 1), 0);
  poll_once(poller);
  return counter.edge(Direction::kRead) != before;
}

TEST(Descriptor, AWaitEndsAtAnEdgeOrAtItsDeadline) {
  const Descriptor counter = open_counter();
  const Edge seen = counter.edge(Direction::kRead);
  EXPECT_FALSE(counter.await_edge(Direction::kRead, seen, deadline_after(1ms)));
  ASSERT_EQ(eventfd_write(counter.number(), 1), 0);
  EXPECT_TRUE(counter.await_edge(Direction::kRead, seen, kNever));
  EXPECT_NE(counter.edge(Direction::kRead), seen);
  counter.close();
}

TEST(Descriptor, AStaleCopyNeverReachesTheNumbersNextOwner) {
  const Descriptor stale = open_counter();
  const int number = stale.number();
  stale.close();
  const Descriptor fresh = open_counter();
  ASSERT_EQ(fresh.number(), number);

  EXPECT_EQ(stale.number(), -1);
  EXPECT_EQ(stale.use([](int /*number*/) { return 0L; }), -EBADF);
  EXPECT_TRUE(stale.await_edge(Direction::kRead, stale.edge(Direction::kRead), kNever));
  stale.close();
  EXPECT_NE(fcntl(number, F_GETFD), -1);
  fresh.close();
}

TEST(Descriptor, CloseOutwaitsAUse) {
  const Descriptor counter = open_counter();
  std::latch in_use(1);
  const std::jthread closer([&] {
    in_use.wait();
    counter.close();
  });
  const long flags = counter.use([&](int number) -> long {
    in_use.count_down();
    while (counter.number() != -1) std::this_thread::yield();
    std::this_thread::sleep_for(5ms);  // time for a close() that did not wait to do its harm
    return fcntl(number, F_GETFD);
  });
  EXPECT_NE(flags, -1);
}

TEST(Descriptor, TheClosersOfTwoOpeningsBothOutwaitOneUse) {
  const Descriptor counter = open_counter();
  DescriptorEntry& entry = descriptor_entry(counter.number());
  const OwnedDescriptor owned(counter.number(), "eventfd");
  for (int round = 0; round < 200; ++round) {
    const std::uint32_t first = entry.begin_use();
    std::vector<std::jthread> closers;
    for (const std::uint32_t generation : {first, first + 1}) {
      closers.emplace_back([&entry, generation] { EXPECT_TRUE(entry.retire(generation)); });
      while (entry.generation() == generation) std::this_thread::yield();
    }
    entry.end_use();
  }
}

TEST(Poller, IgnoresTheEventsOfAClosedDescriptorsDuplicate) {
  Poller poller;
  const Descriptor old = open_counter();
  const Opening opening = opening_of(old);
  const OwnedDescriptor duplicate(dup(opening.number), "dup");
  ASSERT_EQ(poller.watch(opening), 0);
  old.close();
  const Descriptor fresh = open_counter();
  ASSERT_EQ(fresh.number(), opening.number);

  const Edge before = fresh.edge(Direction::kRead);
  ASSERT_EQ(eventfd_write(duplicate.get(), 1), 0);
  poll_once(poller);
  EXPECT_EQ(fresh.edge(Direction::kRead), before);
  fresh.close();
}

TEST(Poller, DropsADescriptorWhoseEventsKeepFindingNoWaiter) {
  Poller poller;
  const Descriptor counter = open_counter();
  DescriptorEntry& entry = descriptor_entry(counter.number());
  Watchlist::Watch watch{{}, nullptr, &entry, opening_of(counter), EPOLLIN};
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
  const Deadline start = now();
  poller.wait(ready, start + 2ms);
  EXPECT_GE(now() - start, 2ms) << "an interrupt ended two waits";
}

}  // namespace
}  // namespace bobbin::detail
