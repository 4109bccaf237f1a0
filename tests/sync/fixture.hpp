#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <random>
#include <stop_token>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "support/seed.hpp"
#include "support/thread_kinds.hpp"
#include "support/waiting.hpp"

namespace bobbin::test {

using namespace std::chrono_literals;
using Random = std::mt19937;

/// How often a test repeats a race.
inline constexpr int kRaces = detail::kThreadSanitizer ? 30 : 100;

/// Runs `wait` under a stop request that comes within a few dozen microseconds. Returns false if that ended it.
inline bool unless_stopped_soon(Random& random, const std::function<void()>& wait) {
  try {
    with_timeout(std::chrono::microseconds(random() % 50), wait);
    return true;
  } catch (const Timeout&) {
    return false;
  }
}

inline Duration short_limit(Random& random) { return std::chrono::microseconds(random() % 50); }

inline void sometimes_yield(Random& random) {
  if (random() % 8 == 0) this_thread::yield();
}

class SyncTest : public OnEveryThreadKind {
 protected:
  /// Starts `body`, and returns once the wait queue of `key` holds `position` threads.
  AnyThread start_queued(const void* key, std::size_t position, std::function<void()> body) {
    AnyThread thread = start(std::move(body));
    EXPECT_TRUE(eventually_queued(key, position));
    return thread;
  }

  /// Starts `body`, and returns once `position` timed waits are under way.
  AnyThread start_timed(ManualClock& clock, std::size_t position, std::function<void()> body) {
    AnyThread thread = start(std::move(body));
    clock.wait_for_timers(position);
    return thread;
  }

  /// Runs `body` on `threads` threads at once, each with its index and a generator.
  void stress(int threads, const std::function<void(int, Random&)>& body) {
    const std::uint64_t seed = announced_seed();
    Latch all_started(threads);
    std::vector<AnyThread> running(threads);
    for (int index = 0; index < threads; ++index) {
      running[index] = start([&, index] {
        Random random(seed + index);
        all_started.arrive_and_wait();
        body(index, random);
      });
    }
    for (AnyThread& thread : running) thread.join();
  }

  /// Ends the wait of `waiter`, which has a limit of a second, at about the moment when another thread runs `wake`.
  /// Rounds differ in how they end it and in which side leads. Returns once both threads have ended.
  void race(int round, ManualClock& clock, AnyThread& waiter, const std::function<void()>& wake) {
    std::atomic<bool> waker_runs = false;
    AnyThread waker = start([&] {
      waker_runs = true;
      wake();
    });
    while (round % 4 < 2 && !waker_runs) std::this_thread::yield();
    round % 2 == 0 ? clock.advance(1s) : waiter.request_stop();
    waker.join();
    waiter.join();
  }
};

}  // namespace bobbin::test
