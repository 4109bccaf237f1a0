#include <optional>
#include <random>
#include <set>
#include <span>
#include <stdexcept>
#include <thread>

#include <bobbin/base/limits.hpp>

#include "support/residence.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

TEST(SchedulerTest, HasAsManyCarriersAsUsableCpusUnlessTold) {
  EXPECT_EQ(Scheduler().stats().carriers, usable_cpus());
  EXPECT_EQ(Scheduler({.carriers = 5}).stats().carriers, 5U);
}

TEST(SchedulerDeathTest, TheDefaultOneStartsOnFirstUseAndReadsItsSetting) {
  const auto count_carriers = [] {
    if (!detail::kThreadSanitizer && platform_thread_count() != 1) std::_Exit(100);
    set_variable("BOBBIN_CARRIERS", "many");
    try {
      start_virtual_thread([] {}).join();
    } catch (const std::invalid_argument& error) {
      std::cerr << error.what();
    }
    set_variable("BOBBIN_CARRIERS", "3");
    std::_Exit(static_cast<int>(default_scheduler().stats().carriers));
  };
  EXPECT_EXIT(count_carriers(), testing::ExitedWithCode(3), "BOBBIN_CARRIERS.*many");
}

TEST(SchedulerTest, ABadOptionIsNamed) {
  EXPECT_THAT([] { Scheduler scheduler({.carriers = SIZE_MAX}); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("SchedulerOptions::carriers")));
  EXPECT_THAT([] { Scheduler scheduler({.max_spares = 5000}); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("SchedulerOptions::max_spares")));
}

TEST(SchedulerTest, ChildrenStayInItAndAnothersStallDoesNotReachIt) {
  Scheduler stuck(one_carrier());
  Scheduler free(one_carrier());
  const auto spinner = stuck.start(spin_until_stopped);
  run_threads(free, 10, [](std::size_t) { this_thread::sleep_for(1ms); });
  EXPECT_EQ(free.stats().threads_started, 11U);
  EXPECT_EQ(free.stats().threads, 0U);
  EXPECT_EQ(stuck.stats().threads, 1U);
}

TEST(SchedulerTest, TheDestructorStopsEveryThreadAndThoseThatTheyStillStart) {
  std::atomic<int> cancelled = 0;
  const auto sleeper = [&] {
    EXPECT_THROW(this_thread::sleep_for(1h), Cancelled);
    ++cancelled;
  };
  VirtualThread survivor;
  {
    Scheduler scheduler(two_carriers());
    survivor = scheduler.start(sleeper);
    for (int i = 0; i < 50; ++i) {
      scheduler
          .start([&] {
            sleeper();
            start_virtual_thread(sleeper).detach();
          })
          .detach();
    }
  }
  EXPECT_EQ(cancelled, 101);
  EXPECT_TRUE(survivor.join_for(0s));
}

TEST(SchedulerTest, ComesAndGoesOnAnothersThreadAndLeavesNoCarrier) {
  Scheduler outer(one_carrier());
  const std::size_t before = platform_thread_count();
  run_threads(outer, 1, [](std::size_t) {
    for (int i = 0; i < 50; ++i) {
      Scheduler inner(two_carriers());
      inner.start([] { this_thread::sleep_for(1h); }).detach();
      inner.start([] {}).join();
    }
  });
  EXPECT_TRUE(eventually([&] { return platform_thread_count() <= before; }));
}

TEST(SchedulerDeathTest, BeingDestroyedByItsOwnThreadIsExplained) {
  const auto destroy_from_inside = [] {
    std::optional<Scheduler> scheduler(one_carrier());
    scheduler->start([&] { scheduler.reset(); }).join();
  };
  EXPECT_DEATH(destroy_from_inside(), "destroyed by one of its own threads");
}

TEST(SchedulerTest, ThreadsThatYieldTakeTurns) {
  Scheduler scheduler(one_carrier());
  std::array<int, 3> turns{};
  Latch all_began(3);
  run_threads(scheduler, 3, [&](std::size_t self) {
    all_began.count_down();
    all_began.wait();
    for (int i = 0; i < 100; ++i) {
      ++turns[self];
      EXPECT_LE(std::ranges::max(turns) - std::ranges::min(turns), 2);
      this_thread::yield();
    }
  });
}

TEST(SchedulerTest, AYieldLetsTheThreadsStartedBeforeItBegin) {
  Scheduler scheduler(one_carrier());
  run_threads(scheduler, 1, [](std::size_t) {
    int began = 0;
    for (int i = 0; i < 10; ++i) start_virtual_thread([&] { ++began; }).detach();
    this_thread::yield();
    EXPECT_EQ(began, 10);
  });
}

TEST(SchedulerTest, AThreadThatHasYieldedKeepsItsPlaceWhenItIsJoined) {
  Scheduler scheduler(one_carrier());
  int began = 0;
  run_threads(scheduler, 1, [&](std::size_t) {
    auto yielder = start_virtual_thread([&] {
      for (int i = 0; i < 10; ++i) start_virtual_thread([&] { ++began; }).detach();
      this_thread::yield();
      EXPECT_EQ(began, 10);
    });
    this_thread::yield();
    yielder.join();
  });
}

TEST(SchedulerTest, NoEndlessChainOfChildrenStarvesOthers) {
  Scheduler scheduler(one_carrier());
  const auto joins_for_ever = scheduler.start([] {
    while (!this_thread::stop_requested()) start_virtual_thread([] {}).join();
  });
  int sleeps = 0;
  run_threads(scheduler, 3, [&](std::size_t) {
    this_thread::sleep_for(1ms);
    ++sleeps;
  });
  EXPECT_EQ(sleeps, 3);
}

TEST(SchedulerTest, AThreadThatHasNotBegunIsStolenFromABusyCarrier) {
  Scheduler scheduler(two_carriers());
  std::atomic<pid_t> childs_carrier = 0;
  run_threads(scheduler, 1, [&](std::size_t) {
    auto child = start_virtual_thread([&] { childs_carrier = gettid(); });
    while (childs_carrier == 0) {
    }
    EXPECT_NE(childs_carrier, gettid());
  });
}

TEST(SchedulerTest, ThreadsThatOneStartsSpreadOverAllCarriers) {
  Scheduler scheduler({.carriers = 4, .max_spares = 0});
  std::array<const void*, 4> carriers{};
  std::atomic<std::size_t> running = 0;
  run_threads(scheduler, carriers.size(), [&](std::size_t self) {
    carriers.at(self) = current_carrier();
    for (++running; running < carriers.size();) continue;
  });
  EXPECT_EQ(std::set(carriers.begin(), carriers.end()).size(), carriers.size());
}

TEST(SchedulerTest, ATreeRunsDepthFirstAndHoldsFewStacks) {
  Scheduler scheduler(one_carrier());
  int alive = 0;
  int most_alive = 0;
  int leaves = 0;
  const std::function<void(int)> grow = [&](int depth) {
    most_alive = std::max(most_alive, ++alive);
    if (depth == 0) ++leaves;
    std::array<VirtualThread, 3> children;
    for (VirtualThread& child : std::span(children).first(depth == 0 ? 0 : 3)) {
      child = start_virtual_thread([&] { grow(depth - 1); });
    }
    for (VirtualThread& child : children) child.join();
    --alive;
  };
  // Breadth first, all 364 parents would wait at once. Each tick of the watchdog lets one more branch begin.
  const auto start = std::chrono::steady_clock::now();
  scheduler.start([&] { grow(6); }).join();
  const auto ticks = 1 + ((std::chrono::steady_clock::now() - start) / 5ms);
  EXPECT_EQ(leaves, 729);
  EXPECT_LE(most_alive, 7 * (1 + ticks));
}

TEST(SchedulerTest, RandomThreadsAcrossSchedulersEachRunOnce) {
  const auto seed = static_cast<unsigned>(testing::UnitTest::GetInstance()->random_seed());
  SCOPED_TRACE(testing::Message() << "--gtest_random_seed=" << seed);
  std::atomic<std::size_t> started = 0;
  std::atomic<std::size_t> ran = 0;
  std::array<Scheduler, 2> schedulers{Scheduler({.carriers = 3}), Scheduler(one_carrier())};
  std::function<void(unsigned, int)> act = [&](unsigned own_seed, int depth) {
    std::minstd_rand random(own_seed);
    for (int step = 0; step < 3 && depth > 0; ++step) {
      ++started;
      auto child = schedulers[random() % 2].start([&, depth, child_seed = static_cast<unsigned>(random() / 3)] {
        act(child_seed, depth - 1);
        ++ran;
        this_thread::sleep_for(std::chrono::microseconds(child_seed % 4 * 100));
      });
      if (random() % 2 == 0) this_thread::yield();
      if (random() % 4 == 0) child.detach();
      if (random() % 2 == 0) static_cast<void>(child.join_for(std::chrono::microseconds(random() % 200)));
      if (random() % 2 == 0) child.join();
    }
  };
  for (std::size_t round = 0; round < scaled(100); ++round) {
    const std::jthread other([&] { act(seed + static_cast<unsigned>(round), 4); });
    act(~(seed + static_cast<unsigned>(round)), 4);
  }
  // A thread counts its children before itself, so with `ran` read first, equal counts mean that no more will start.
  EXPECT_TRUE(eventually([&] {
    const std::size_t done = ran;
    return done == started;
  }));
  EXPECT_TRUE(eventually([&] { return schedulers[0].stats().threads + schedulers[1].stats().threads == 0; }));
  EXPECT_EQ(ran, started);
  EXPECT_EQ(schedulers[0].stats().threads_started + schedulers[1].stats().threads_started, started);
}

}  // namespace
}  // namespace bobbin::test
