#include <array>
#include <cerrno>
#include <cfenv>
#include <mutex>
#include <random>
#include <stdexcept>

#include <bobbin/sync/blocking_queue.hpp>
#include <bobbin/sync/mutex.hpp>
#include <bobbin/task/thread_local.hpp>
#include <bobbin/timer/manual_clock.hpp>

#include "support/residence.hpp"
#include "support/seed.hpp"
#include "vthread/threads.hpp"

namespace bobbin::test {
namespace {

TEST(MigrationTest, AThreadIsRescuedFromAStuckCarrierInEveryKindOfWait) {
  Scheduler scheduler(two_carriers());
  std::atomic<int> moves = 0;
  const std::vector<std::function<void()>> waits{
      [] { this_thread::yield(); },
      [] { this_thread::sleep_for(1ms); },
      [] { EXPECT_FALSE(Latch(1).wait_for(1ms)); },
      [] { start_virtual_thread([] { this_thread::sleep_for(1ms); }).join(); },
  };
  const auto wait_and_move = [&] {
    for (const auto& wait : waits) {
      migrate_during(wait);
      ++moves;
    }
  };
  scheduler.start(wait_and_move).join();
  EXPECT_EQ(moves, 4);
}

TEST(MigrationTest, ASpareRescuesItFromTheOnlyCarrierAndHandsItBack) {
  Scheduler scheduler({.carriers = 1});
  std::atomic<bool> was_rescued = false;
  const auto busy = scheduler.start([&] {
    migrate_during();
    was_rescued = true;
    while (!this_thread::stop_requested()) this_thread::yield();
  });
  EXPECT_TRUE(eventually([&] { return was_rescued && scheduler.stats().spares == 0; }));
}

TEST(MigrationTest, BusyThreadsOfOneCarrierSpreadToAnIdleOne) {
  Scheduler scheduler(two_carriers());
  std::atomic<bool> is_held = false;
  auto blocker = scheduler.start([&] {
    is_held = true;
    spin_until_stopped();
  });
  ASSERT_TRUE(eventually([&] { return is_held.load(); }));
  std::array<std::atomic<const void*>, 2> carriers_seen{};
  const auto start_busy = [&](std::atomic<const void*>& seen) {
    return scheduler.start([&seen] {
      for (; !this_thread::stop_requested(); this_thread::yield()) {
        seen = current_carrier();
        for (const Deadline end = now() + 200us; now() < end;) continue;  // threads that only take turns stay together
      }
    });
  };
  const std::array busy{start_busy(carriers_seen[0]), start_busy(carriers_seen[1])};
  ASSERT_TRUE(eventually([&] { return carriers_seen[0] != nullptr && carriers_seen[0] == carriers_seen[1]; }));
  blocker = VirtualThread();
  EXPECT_TRUE(eventually([&] { return carriers_seen[0] != carriers_seen[1]; }));
}

TEST(MigrationTest, AJoinerIsRescuedFromAnotherJoinerOfTheSameThread) {
  Scheduler scheduler({.carriers = 1});
  std::atomic<bool> has_resumed = false;
  const auto parent = [&] {
    auto child = start_virtual_thread([&] {
      for (int turn = 0; turn < 3; ++turn) this_thread::yield();
    });
    auto competitor = start_virtual_thread([&] {
      child.join();
      while (!has_resumed) {
      }
    });
    child.join();
    has_resumed = true;
    competitor.join();
  };
  scheduler.start(parent).join();
  EXPECT_TRUE(has_resumed);
}

TEST(MigrationTest, ItsOwnStateMovesWithIt) {
  Scheduler scheduler(two_carriers());
  ThreadLocal<int> local;
  const auto move_and_check = [&] {
    const std::uint64_t id = this_thread::id();
    local.get() = 7;
    std::fesetround(FE_UPWARD);
    try {
      throw std::runtime_error("mine");
    } catch (const std::runtime_error&) {
      migrate_during([] {
        errno = ENOTTY;
        this_thread::yield();
        EXPECT_EQ(errno, ENOTTY);
      });
      EXPECT_THAT([] { throw; }, testing::ThrowsMessage<std::runtime_error>("mine"));
    }
    EXPECT_EQ(this_thread::id(), id);
    EXPECT_EQ(local.get(), 7);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  };
  scheduler.start(move_and_check).join();
}

TEST(MigrationTest, APinKeepsItWhereItIs) {
  Scheduler scheduler(two_carriers());
  const auto stay = [] {
    const PinGuard pin;
    const void* const home = current_carrier();
    const auto competitor = start_virtual_thread(spin_until_stopped);  // it would seize a carrier that was let go
    this_thread::sleep_for(2ms);
    this_thread::yield();
    EXPECT_EQ(current_carrier(), home);
  };
  scheduler.start(stay).join();
}

TEST(MigrationTest, ItsSleepFollowsAManualClock) {
  ManualClock clock;
  Scheduler scheduler(two_carriers());
  auto sleeper = scheduler.start([] { this_thread::sleep_for(1h); });
  clock.wait_for_timers(1);
  clock.advance(1h);
  sleeper.join();
  EXPECT_EQ(scheduler.stats().threads, 0);
}

TEST(MigrationTest, ASchedulerStopsThoseThatAreParkedAndThoseThatAreOnTheMove) {
  constexpr int kThreads = 12;
  for (std::size_t round = 0; round < 20; ++round) {
    std::atomic<int> stopped = 0;
    Latch all_began(kThreads);
    {
      Scheduler scheduler({.carriers = 3, .max_spares = 0});
      for (int i = 0; i < kThreads; ++i) {
        const auto run = [&, i] {
          const Duration sleep_time = std::array<Duration, 3>{1h, 20us, 0us}.at(i % 3);
          all_began.count_down();
          try {
            for (;; this_thread::yield()) this_thread::sleep_for(sleep_time);
          } catch (const Cancelled&) {
            ++stopped;
          }
        };
        scheduler.start(run).detach();
      }
      all_began.wait();
    }
    EXPECT_EQ(stopped, kThreads);
  }
}

TEST(MigrationTest, MixedThreadsLoseNoWakeUpAndNoItem) {
  constexpr std::size_t kThreads = 16;
  constexpr std::size_t kRounds = scaled(3000);
  Scheduler scheduler({.carriers = 4});
  BlockingQueue<std::size_t> queue(kThreads);
  Mutex lock;
  std::size_t total = 0;
  const std::uint64_t seed = announced_seed();
  const auto exchange_items = [&](std::mt19937_64 random) {
    const std::uint64_t id = this_thread::id();
    for (std::size_t round = 0; round < kRounds; ++round) {
      queue.put(1);
      if (random() % 4 == 0) this_thread::yield();
      if (random() % 16 == 0) this_thread::sleep_for(std::chrono::microseconds(random() % 50));
      const std::size_t item = queue.take().value();
      const std::scoped_lock guard(lock);
      if (random() % 8 == 0) this_thread::yield();
      total += this_thread::id() == id ? item : 0;
    }
  };
  std::vector<VirtualThread> threads;
  threads.reserve(kThreads);
  for (std::size_t i = 0; i < kThreads; ++i) {
    threads.push_back(scheduler.start([&, own = seed + i] { exchange_items(std::mt19937_64(own)); }));
  }
  for (VirtualThread& thread : threads) thread.join();
  EXPECT_EQ(total, kThreads * kRounds);
}

}  // namespace
}  // namespace bobbin::test
