#include "monitor/findings.hpp"

#include <functional>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bobbin/pool/histogram.hpp>

#include "monitor/top_table.hpp"

namespace bobbin::tool {
namespace {

using detail::ExecutorReading;
using detail::Reading;

/// Readings at 100 s and each of the next four, which `step` fills in.
Measurements four_seconds(const std::function<void(Reading&, std::uint64_t second)>& step) {
  Measurements measurements;
  for (std::uint64_t second = 0; second <= 4; ++second) {
    Reading reading{.time = 100 + static_cast<double>(second), .cpus = 4};
    step(reading, second);
    measurements.readings.push_back(reading);
  }
  return measurements;
}

/// A pool of ten with `busy` threads at work, and so many tasks a second coming and going.
Measurements pool_under(std::uint64_t in, std::uint64_t out, std::uint64_t busy,
                        const std::function<void(ExecutorReading&)>& change = {}) {
  return four_seconds([&](Reading& reading, std::uint64_t second) {
    ExecutorReading pool{.name = "p", .kind = "ThreadPool", .policy = "AbortPolicy", .core_size = 10, .max_size = 10};
    pool.threads = 10;
    pool.active = busy;
    pool.submitted = in * second;
    pool.completed = pool.runs = out * second;
    pool.queued = in >= out ? (in - out) * second : (out - in) * (4 - second);
    pool.run_time = static_cast<double>(busy * second);
    if (change) change(pool);
    reading.executors = {pool};
  });
}

std::string names_of(const std::vector<Finding>& findings) {
  std::string names;
  for (const Finding& finding : findings) names.append(names.empty() ? "" : " ").append(name_of(finding.kind));
  return names;
}

std::string finding_names(const Measurements& measurements) {
  return names_of(check_contention(measurements)) + names_of(check_executors(measurements)) +
         names_of(check_threads(measurements));
}

TEST(FindingsTest, AConvoyIsFourThreadsAtOneLockOnAverage) {
  const auto with_waits = [](double at_first, double at_second) {
    Measurements measurements = four_seconds([](Reading&, std::uint64_t) {});
    measurements.lock_waits = {.duration = 4,
                               .stacks = {{}},
                               .rows = {{.seconds = at_first / 2, .lock = "a"},
                                        {.seconds = at_first / 2, .lock = "a"},
                                        {.seconds = at_second, .lock = "b"}}};
    return check_contention(measurements);
  };
  EXPECT_EQ(names_of(with_waits(15, 15)), "");
  const std::vector<Finding> findings = with_waits(16, 40);
  ASSERT_EQ(names_of(findings), "lock-convoy lock-convoy");
  EXPECT_EQ(findings[0].subject, "b");
  EXPECT_THAT(findings[0].evidence, testing::StartsWith("On average 10 threads queued"));
}

/// Two carriers that use `cpus`, with 100 threads a second that are each delayed for `delay`.
Measurements scheduler_with(std::uint64_t seconds_of_backlog, Duration delay, double cpus) {
  return four_seconds([&](Reading& reading, std::uint64_t second) {
    std::vector<std::uint64_t> delays(Histogram::bucket_of(delay) + 1);
    delays.back() = 100 * second;
    reading.schedulers = {
        {.name = "s", .carriers = 2, .queued = second < seconds_of_backlog ? 50U : 0U, .delays = delays}};
    reading.carriers = {{.name = "s-1", .cpu_time = cpus * static_cast<double>(second)}};
  });
}

TEST(FindingsTest, CarriersAreStarvedIfABacklogLastsAndDelaysAreLong) {
  using std::chrono::milliseconds;
  EXPECT_EQ(finding_names(scheduler_with(5, milliseconds(2), 2)), "");
  EXPECT_EQ(finding_names(scheduler_with(2, milliseconds(200), 2)), "");
  ASSERT_EQ(finding_names(scheduler_with(4, milliseconds(20), 2)), "starved-carriers");
  EXPECT_THAT(check_contention(scheduler_with(4, milliseconds(20), 2)).at(0).fix,
              testing::StartsWith("The carriers are busy"));
  EXPECT_THAT(check_contention(scheduler_with(4, milliseconds(20), 0.5)).at(0).fix,
              testing::HasSubstr("too little CPU"));
}

TEST(FindingsTest, AResourcePoolIsExhaustedIfBorrowersWaitLongOrAreRefused) {
  // It is added up with an idle one of the same name.
  const auto pool_with = [](double waiters, double leases, double refusals) {
    return four_seconds([&](Reading& reading, std::uint64_t second) {
      const auto time = static_cast<double>(second);
      reading.components = {{"ResourcePool",
                             "db",
                             {{"in_use", 10},
                              {"max_size", 20},
                              {"waiters", waiters},
                              {"leases_total", leases * time},
                              {"rejected_total", refusals * time}}}};
    });
  };
  EXPECT_EQ(finding_names(pool_with(0, 100, 0)), "");
  EXPECT_EQ(finding_names(pool_with(5, 10'000, 0)), "");
  EXPECT_EQ(finding_names(pool_with(0, 100, 1)), "resource-pool-exhausted");
  EXPECT_THAT(check_contention(pool_with(5, 0, 0)).at(0).evidence, testing::HasSubstr("None of them got a lease"));
  EXPECT_THAT(check_contention(pool_with(20, 100, 0)).at(0).evidence,
              testing::HasSubstr("waited about 200 ms, and kept its lease for about 100 ms"));
}

TEST(FindingsTest, LittlesLawSizesAnOverloadedPool) {
  const std::vector<Finding> findings = check_executors(pool_under(50, 20, 10));
  ASSERT_EQ(names_of(findings), "pool-too-small queue-growing");
  EXPECT_EQ(findings[0].evidence,
            "50 tasks/s that run for 500 ms need 25 threads by Little's law, and it can have 10.");
  EXPECT_THAT(findings[0].fix, testing::HasSubstr("25 threads"));
  EXPECT_EQ(finding_names(pool_under(121, 100, 10)), "pool-too-small queue-growing");
  EXPECT_EQ(finding_names(pool_under(119, 100, 10)), "queue-growing");
  EXPECT_EQ(finding_names(pool_under(104, 100, 10)), "");
}

TEST(FindingsTest, MoreThreadsAreNoFixForBusyCpus) {
  Measurements measurements = pool_under(50, 20, 10);
  measurements.readings.back().cpu_time = 15;
  EXPECT_THAT(check_executors(measurements).at(0).fix, testing::HasSubstr("will not help"));
}

TEST(FindingsTest, AQueueThatNeverEmptiesIsAPoolTooSmall) {
  EXPECT_EQ(finding_names(pool_under(20, 20, 10, [](auto& pool) { pool.queued = 11; })), "pool-too-small");
  EXPECT_EQ(finding_names(pool_under(20, 20, 10, [](auto& pool) { pool.queued = 9; })), "");
  EXPECT_EQ(finding_names(pool_under(9000, 9000, 10, [](auto& pool) { pool.queued = 800; })), "");
}

TEST(FindingsTest, BatchesAndBackPressureAreHealthy) {
  EXPECT_EQ(finding_names(pool_under(0, 100, 10)), "");
  EXPECT_EQ(finding_names(pool_under(900, 20, 10,
                                     [](auto& pool) { pool.submitted = pool.queued = pool.submitted > 0 ? 900 : 0; })),
            "");
  const auto with_full_queue = [](const char* policy) {
    return finding_names(pool_under(20, 20, 10, [&](ExecutorReading& pool) {
      pool.policy = policy;
      pool.queued = pool.capacity = 100;
      pool.rejected = pool.submitted;
    }));
  };
  EXPECT_EQ(with_full_queue("CallerRunsPolicy"), "");
  EXPECT_EQ(with_full_queue("BlockPolicy"), "");
  EXPECT_EQ(with_full_queue("AbortPolicy"), "pool-too-small");
  EXPECT_EQ(with_full_queue("DiscardOldestPolicy"), "pool-too-small silent-drops");
}

TEST(FindingsTest, APoolIsTooLargeAtTenTimesItsNeed) {
  const auto of_size = [](std::uint64_t size, std::uint64_t rate, std::uint64_t busy) {
    return finding_names(
        pool_under(rate, rate, busy, [&](auto& pool) { pool.threads = pool.core_size = pool.max_size = size; }));
  };
  EXPECT_EQ(of_size(101, 100, 10), "pool-too-large");
  EXPECT_EQ(of_size(99, 100, 10), "");
  EXPECT_EQ(of_size(31, 100, 1), "");
  EXPECT_EQ(of_size(500, 0, 0), "");
}

TEST(FindingsTest, LimitsAreJudgedByWhatThePoolCanReach) {
  const auto unlimited = [](std::uint64_t busy, std::uint64_t capacity, bool grows_first) {
    return finding_names(pool_under(0, 0, busy, [&](ExecutorReading& pool) {
      pool.max_size = kUnbounded;
      pool.capacity = capacity;
      pool.grows_first = grows_first;
    }));
  };
  EXPECT_EQ(unlimited(0, kUnbounded, false), "max-size-unreachable");
  EXPECT_EQ(unlimited(99, 0, false), "");
  EXPECT_EQ(unlimited(100, 0, false), "thread-flood");
  EXPECT_EQ(unlimited(100, kUnbounded, true), "thread-flood");
}

TEST(FindingsTest, TheCommonPoolMayWaitRarelyOrForAMutex) {
  const auto with_waits = [](std::size_t count, double time, const char* reason) {
    Measurements measurements = pool_under(0, 0, 0, [](auto& pool) { pool.kind = "CommonPool"; });
    measurements.observations.common_pool_waits.assign(count, {.time = time, .reason = reason});
    return finding_names(measurements);
  };
  EXPECT_EQ(with_waits(3, 101, "waiting for a future"), "common-pool-blocked");
  EXPECT_EQ(with_waits(2, 101, "waiting for a future"), "");
  EXPECT_EQ(with_waits(9, 99, "waiting for a future"), "");
  EXPECT_EQ(with_waits(9, 101, "waiting for a mutex"), "");
}

TEST(FindingsTest, PinsCountIfTheyAreManyOrLong) {
  const auto with_pins = [](std::size_t count, double time, double duration, const char* state = "idle") {
    Measurements measurements = four_seconds([&](Reading& reading, auto) { reading.carriers = {{.state = state}}; });
    measurements.observations.pins.assign(count, {.time = time, .duration = duration});
    return finding_names(measurements);
  };
  EXPECT_EQ(with_pins(3, 101, 0.02), "pinned");
  EXPECT_EQ(with_pins(2, 101, 0.02), "");
  EXPECT_EQ(with_pins(1, 101, 0.02, "stuck"), "pinned");
  EXPECT_EQ(with_pins(1, 50, 54), "pinned");
  EXPECT_EQ(with_pins(9, 50, 1), "");
}

TEST(FindingsTest, ALongPinCountsIfItBeganBeforeTheWatchAndEndedDuringIt) {
  Measurements measurements = four_seconds(
      [](Reading& reading, std::uint64_t second) { reading.carriers = {{.state = second < 2 ? "stuck" : "idle"}}; });
  measurements.observations.pins = {{.time = 40, .duration = 0.02, .thread_id = 1, .reason = "earlier"},
                                    {.time = 50, .duration = 0.02, .thread_id = 2}};
  const std::vector<Finding> findings = check_threads(measurements);
  ASSERT_EQ(names_of(findings), "pinned");
  EXPECT_EQ(findings[0].subject, "thread #2");
}

TEST(FindingsTest, AFewConsumersAreNoPool) {
  Measurements measurements = pool_under(0, 0, 0);
  measurements.observations.queues = {{.threads = 3}, {.threads = 4}};
  EXPECT_EQ(finding_names(measurements), "pooled-virtual-threads");
}

TEST(FindingsTest, AThreadLocalIsWasteIfItIsCostlyAndItsThreadsAreShortLived) {
  const auto with_local = [](std::uint64_t rate, std::uint64_t bytes, double fastest, bool threads_end = true) {
    return finding_names(four_seconds([&](Reading& reading, std::uint64_t second) {
      reading.locals = {{.builds = rate * second, .first_build = 100, .fastest = fastest, .bytes = bytes}};
      reading.virtual_threads = threads_end ? 0 : rate * second;
    }));
  };
  EXPECT_EQ(with_local(10, 4096, 0), "thread-local-cache");
  EXPECT_EQ(with_local(10, 8, 10e-6), "thread-local-cache");
  EXPECT_EQ(with_local(9, 4096, 0), "");
  EXPECT_EQ(with_local(9000, 4095, 9e-6), "");
  EXPECT_EQ(with_local(9000, 4096, 0, false), "");
}

TEST(TopTableTest, GivesRatesAndKeepsToTheScreen) {
  Measurements measurements = pool_under(50, 20, 10, [](auto& pool) { pool.name = "a\033b"; });
  const Reading& before = measurements.readings.front();
  Reading& after = measurements.readings.back();
  after.cpu_time = 2;
  const auto lines = top_table(7, before, after, 24);
  EXPECT_THAT(lines.front(), testing::StartsWith("process 7: 50% CPU"));
  EXPECT_THAT(lines.back(),
              testing::MatchesRegex(R"( +10/10 +10 +120 +50 +20 +0 +0 +- +500 ms  a\\x1bb \(ThreadPool\))"));
  after.executors.resize(40);
  after.carriers.resize(40);
  EXPECT_THAT(top_table(7, before, after, 24), testing::AllOf(testing::SizeIs(24), testing::Contains("and 31 more")));
  after.components.resize(40);
  after.schedulers.resize(40);
  EXPECT_THAT(top_table(7, before, after, 24), testing::SizeIs(24));
}

TEST(TopTableTest, ShowsAComponentsGaugesAndTheRatesOfItsCountersThatMoved) {
  const Measurements measurements = four_seconds([](Reading& reading, std::uint64_t second) {
    const double leases = 30 * static_cast<double>(second);
    reading.components = {{"ResourcePool", "d\033b", {{"in_use", 3}, {"leases_total", leases}, {"made_total", 3}}}};
  });
  EXPECT_EQ(top_table(7, measurements.readings.front(), measurements.readings.back(), 24).back(),
            R"(  d\x1bb (ResourcePool): in_use 3, leases 30/s)");
}

}  // namespace
}  // namespace bobbin::tool
