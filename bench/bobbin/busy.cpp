// Of many waiting threads, the first few to wake turn busy, as connections do. They are woken on one carrier's queue.

#include <atomic>
#include <chrono>

#include <bobbin/sync/latch.hpp>

#include "common.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

constexpr int kWaitingThreads = 64;
constexpr int kBusyThreads = 4;
constexpr int kStretches = 500;
constexpr int kStepsInStretch = 200 * kThousand;

void nap() { bobbin::this_thread::sleep_for(std::chrono::microseconds(50)); }

template <void (*pause)()>
Checksum busy() {
  bobbin::Latch all_begun(kWaitingThreads);
  std::atomic<int> woken = 0;
  std::atomic<Checksum> total = 0;
  start_and_join(kWaitingThreads, [&](int) {
    all_begun.arrive_and_wait();
    if (woken++ >= kBusyThreads) return;
    Computation computation;
    for (int stretch = 0; stretch < kStretches; ++stretch) {
      computation.advance(kStepsInStretch);
      pause();
    }
    total += computation.checksum();
  });
  return total;
}

}  // namespace

Workloads busy_workloads() {
  using bobbin::this_thread::yield;
  return {
      {.name = "busy_yielding", .main = on_virtual_thread<busy<yield>>},
      {.name = "busy_sleeping", .main = on_virtual_thread<busy<nap>>},
  };
}

}  // namespace bench
