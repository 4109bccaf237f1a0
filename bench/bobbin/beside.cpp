// How late timers are beside threads that each keep a carrier for 100 ms at a time.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include "common.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

constexpr int kTimers = 200;
constexpr int kTicks = 300;
constexpr std::chrono::microseconds kTickPeriod = 10ms;
constexpr std::chrono::milliseconds kHold = 100ms;

void compute() {
  const auto end = std::chrono::steady_clock::now() + kHold;
  while (std::chrono::steady_clock::now() < end) {
  }
}

// This program has no hooks, so the call does not park.
void block() { std::this_thread::sleep_for(kHold); }

Answer tick_beside(int hogs, void (*hold_carrier)()) {
  const bobbin::Deadline start = bobbin::now() + 100ms;
  std::vector<std::int64_t> lateness(std::size_t{kTimers} * kTicks, -1);
  const auto tick = [&](int i) {
    bobbin::Deadline due = start + (kTickPeriod * i / kTimers);
    for (int turn = 0; turn < kTicks; ++turn, due += kTickPeriod) {
      bobbin::this_thread::sleep_until(due);
      lateness[(i * kTicks) + turn] = (bobbin::now() - due).count();
    }
  };
  const auto hog = [&] {
    while (bobbin::now() < start + (kTicks * kTickPeriod)) {
      bobbin::this_thread::sleep_for(10ms);
      hold_carrier();
    }
  };
  start_and_join(kTimers + hogs, [&](int i) { i < kTimers ? tick(i) : hog(); });
  const Checksum on_time_or_late = std::ranges::count_if(lateness, [](std::int64_t late) { return late >= 0; });
  return {.checksum = on_time_or_late, .figures = std::move(lateness)};
}

template <int hogs, void (*hold_carrier)()>
void beside() {
  answer_requests([](int) {
    Answer answer;
    bobbin::start_virtual_thread([&] { answer = tick_beside(hogs, hold_carrier); }).join();
    return answer;
  });
}

}  // namespace

Workloads beside_workloads() {
  return {
      {.name = "beside_busy", .main = beside<1, compute>},
      {.name = "beside_overload", .main = beside<4, compute>},
      {.name = "beside_blocked", .main = beside<4, block>},
  };
}

}  // namespace bench
