#include <deque>
#include <mutex>

#include <fmt/format.h>

#include <bobbin/sync/mutex.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "diag/dumps.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using testing::ContainsRegex;

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string text_dump_once_waiting(std::size_t threads) {
  dump_when([&](const Dump& seen) {
    const auto has_owner = [](const DumpedThread& one) { return is_waiting(one) && !one.waits_for.empty(); };
    return static_cast<std::size_t>(std::ranges::count_if(seen.all_named("waiter"), has_owner)) == threads;
  });
  return thread_dump();
}

TEST(DumpGroupsTest, ThreadsThatWaitForDifferentFuturesOrThreadsAtOnePlaceAreShownOnce) {
  constexpr std::size_t kEach = 100;
  Latch gate(1);
  auto calls = virtual_thread_per_task_executor();
  std::vector<VirtualThread> waiters;
  for (std::size_t i = 0; i < kEach; ++i) {
    waiters.push_back(start_virtual_thread({.name = "waiter"}, [&] { calls.submit([&] { gate.wait(); }).get(); }));
    waiters.push_back(
        start_virtual_thread({.name = "waiter"}, [&] { start_virtual_thread([&] { gate.wait(); }).join(); }));
  }
  const std::string text = text_dump_once_waiting(2 * kEach);
  gate.count_down();
  EXPECT_THAT(text, ContainsRegex("100 virtual threads: [^\n]*\n[^\n]*waiting for a future, to come from one of "
                                  "#[0-9]+, #[0-9]+, #[0-9]+ and 97 more\n"));
  EXPECT_THAT(text, ContainsRegex("100 virtual threads: [^\n]*\n[^\n]*waiting for a thread to end, which is one of #"));
  EXPECT_EQ(occurrences(text, "waiting for a future"), 1U) << text;
}

TEST(DumpGroupsTest, OfManyLocksAtOnePlaceThoseWithTheMostWaitersKeepTheirHolders) {
  std::deque<Mutex> locks(50);
  for (Mutex& lock : locks) lock.lock();
  std::vector<VirtualThread> waiters;
  for (std::size_t i = 0; i < locks.size() + 6; ++i) {
    Mutex& lock = locks[std::min(i, locks.size() - 1)];
    waiters.push_back(start_virtual_thread({.name = "waiter"}, [&] { const std::scoped_lock held(lock); }));
  }
  const std::string text = text_dump_once_waiting(waiters.size());
  for (Mutex& lock : locks) lock.unlock();
  EXPECT_THAT(text, ContainsRegex(fmt::format("7 virtual threads: [^\n]*\n[^\n]*a mutex at {}, held by #{} ",
                                              fmt::ptr(&locks.back()), this_thread::id())));
  EXPECT_THAT(text, ContainsRegex("46 virtual threads: [^\n]*\n[^\n]*waiting for a mutex, held by #"));
  EXPECT_EQ(occurrences(text, "waiting for a mutex"), 5U) << text;
}

}  // namespace
}  // namespace bobbin::test
