#include "diag/profile/profiler.hpp"

#include <map>

#include <gmock/gmock.h>

#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/vthread/task_scope.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "diag/dumps.hpp"
#include "diag/profile/profile_leases.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

using detail::ProfileKind;

TEST(StratifiedSampleTest, WeightsAddUpForEachPartOfTheListAndARareClassIsTakenWhole) {
  constexpr std::size_t kItems = 100'000;
  constexpr std::size_t kWalks = 20;
  detail::StratifiedSample sample(2, 1);
  std::array<double, 4> by_quarter{};
  double on_even_places = 0;
  std::size_t chosen = 0;
  for (std::size_t walk = 0; walk < kWalks; ++walk) {
    sample.begin_walk();
    for (std::size_t item = 0; item < kItems; ++item) {
      if (item % 10'000 == 0) {
        ASSERT_EQ(sample.weight_of_next(1), 1U);
      }
      const auto weight = static_cast<double>(sample.weight_of_next(0));
      by_quarter[4 * item / kItems] += weight;
      on_even_places += item % 2 == 0 ? weight : 0;
      chosen += weight > 0 ? 1 : 0;
    }
  }
  constexpr double kAll = kWalks * kItems;
  for (const double weight : by_quarter) EXPECT_NEAR(weight / kAll, 0.25, 0.01);
  EXPECT_NEAR(on_even_places / kAll, 0.5, 0.05);
  EXPECT_LT(chosen, kWalks * kItems / 100);
}

// None of the threads moves, so every round sees all, and each counts for exactly the profile's duration.
TEST(ProfilerTest, ThreadsOfBothKindsCountForTheTimeThatTheyWaitedUnderTheirExecutorsAndNames) {
  Latch gate(1);
  const auto wait_as = [&](const char* name) {
    return [&, name] {
      this_thread::set_name(name);
      gate.wait();
    };
  };
  ThreadPool pool({.name = "workers", .core_size = 3});
  auto requests = virtual_thread_per_task_executor({.name = "requests"});
  for (int i = 0; i < 2; ++i) pool.execute(wait_as("a"));
  for (int i = 0; i < 3; ++i) requests.execute(wait_as("a"));
  requests.execute([&] {
    TaskScope scope;
    auto fork = scope.fork(wait_as("a fork"));
    scope.join();
  });
  pool.submit([] {}).get();
  dump_when([](const Dump& seen) {
    return is_waiting(seen.named("workers-thread-3")) &&
           std::ranges::count(seen.threads, true, [](const DumpedThread& one) {
             return is_waiting(one) && one.name.starts_with('a');
           }) == 6;
  });

  detail::Profiler profiler(ProfileKind::kWait);
  profiler.advance();
  const detail::ProfileData data = profiler.finish();
  gate.count_down();
  std::map<std::string, long> threads;
  for (const detail::ProfileRow& row : data.rows) {
    if (row.state == "waiting for a latch" || row.executor == "workers")
      threads[row.executor + ": " + row.thread_name] += std::lround(1000 * row.seconds / data.duration);
  }
  EXPECT_THAT(threads, testing::ElementsAre(testing::Pair("requests: a", 3000), testing::Pair("requests: a fork", 1000),
                                            testing::Pair("workers: a", 2000)));
}

TEST(ProfileTableTest, PastItsLimitItKeepsTheTimeAndDropsTheNames) {
  constexpr std::size_t kSamples = detail::ProfileTable::kMostRows + 1000;
  detail::ProfileTable table;
  for (std::size_t i = 0; i < kSamples; ++i) table.add({.name = std::to_string(i)}, 1s);
  const detail::ProfileData data = table.symbolise();
  EXPECT_TRUE(data.is_truncated);
  ASSERT_EQ(data.rows.size(), detail::ProfileTable::kMostRows + 1);
  EXPECT_EQ(data.rows.front().thread_name, "");
  EXPECT_EQ(data.rows.front().seconds, 1000);
}

TEST(ProfileLeaseTest, AProfileThatIsNotRenewedIsDropped) {
  const Deadline expiry = detail::real_now() + 1h;
  detail::lease_profile(1, ProfileKind::kCpu, expiry);
  detail::lease_profile(2, ProfileKind::kWait, expiry);
  detail::lease_profile(2, ProfileKind::kWait, expiry + 1h);
  detail::advance_profiles(expiry);
  EXPECT_FALSE(detail::finish_profile(1));
  EXPECT_NE(detail::next_step_of_profiles(), kNever);
  EXPECT_EQ(detail::finish_profile(2).value_or(detail::ProfileData()).kind, "wait");
  EXPECT_EQ(detail::next_step_of_profiles(), kNever);
}

}  // namespace
}  // namespace bobbin::test
