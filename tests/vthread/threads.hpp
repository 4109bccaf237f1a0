#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/trace/events.hpp>
#include <bobbin/vthread/scheduler.hpp>

#include "support/event_log.hpp"
#include "support/process.hpp"
#include "support/waiting.hpp"

namespace bobbin::test {

using namespace std::chrono_literals;

/// Without spares, every thread shares the one carrier however slow the machine is.
inline SchedulerOptions one_carrier() { return {.name = "solo", .carriers = 1, .max_spares = 0}; }
inline SchedulerOptions two_carriers() { return {.name = "duo", .carriers = 2, .max_spares = 0}; }

/// Runs `body(i)` on `count` threads, all started by one more, and joins them.
inline void run_threads(Scheduler& scheduler, std::size_t count, const std::function<void(std::size_t)>& body) {
  auto parent = scheduler.start([&] {
    std::vector<VirtualThread> threads;
    threads.reserve(count);
    for (std::size_t i = 0; i < count; ++i) threads.push_back(start_virtual_thread([&body, i] { body(i); }));
    for (VirtualThread& thread : threads) thread.join();
  });
  parent.join();
}

/// Keeps the carrier until the caller is asked to stop.
inline void spin_until_stopped() {
  while (!this_thread::stop_requested()) {
  }
}

}  // namespace bobbin::test
