// Of many waiting threads, a few that live on one carrier turn busy, as connections do.

#include <unistd.h>

#include <algorithm>
#include <array>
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

template <void (*pause)(), bool may_migrate>
Checksum busy() {
  // Nothing tells a thread where to begin, so each notes where it did. The carrier that has the most is the busy one.
  std::array<pid_t, kWaitingThreads> homes{};
  bobbin::Latch all_begun(kWaitingThreads);
  std::atomic<int> volunteers = 0;
  std::atomic<Checksum> total = 0;
  const auto live = [&](int i) {
    homes[i] = gettid();
    all_begun.arrive_and_wait();
    const pid_t fullest = std::ranges::max(homes, {}, [&](pid_t home) { return std::ranges::count(homes, home); });
    if (homes[i] != fullest || volunteers++ >= kBusyThreads) return;
    Computation computation;
    for (int stretch = 0; stretch < kStretches; ++stretch) {
      computation.advance(kStepsInStretch);
      pause();
    }
    total += computation.checksum();
  };
  start_and_join(kWaitingThreads, live, bobbin::ThreadOptions{.may_migrate = may_migrate});
  return total;
}

}  // namespace

Workloads busy_workloads() {
  using bobbin::this_thread::yield;
  return {
      {.name = "busy_yielding", .main = on_virtual_thread<busy<yield, false>>},
      {.name = "busy_yielding", .main = on_virtual_thread<busy<yield, true>>, .variant = "may_migrate"},
      {.name = "busy_sleeping", .main = on_virtual_thread<busy<nap, false>>},
      {.name = "busy_sleeping", .main = on_virtual_thread<busy<nap, true>>, .variant = "may_migrate"},
  };
}

}  // namespace bench
