// Boost.Fiber: on one thread, or with the variant "stealing" on two.

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <numeric>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <boost/fiber/all.hpp>

#include "harness/harness.hpp"
#include "peers/cpp/fiber_stacks.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using boost::fibers::fiber;
using boost::fibers::launch;

fiber start(auto body, launch when = launch::post) {
  return fiber(when, std::allocator_arg, FiberStacks(), std::move(body));
}

void start_and_join(int count, const auto& body, launch when = launch::post) {
  std::vector<fiber> fibers;
  fibers.reserve(count);
  for (int i = 0; i < count; ++i) fibers.push_back(start([&body, i] { body(i); }, when));
  for (fiber& each : fibers) each.join();
}

Checksum spawn_join() {
  Checksum total = 0;
  for (int round = 0; round < kThousand; ++round) {
    std::array<int, kThousand> marks{};
    start_and_join(kThousand, [&](int i) { marks[i] = 1; });
    total += std::reduce(marks.begin(), marks.end());
  }
  return total;
}

Checksum yield() {
  std::atomic<Checksum> total = 0;
  start_and_join(kThousand, [&](int) {
    int yields = 0;
    for (; yields < 10 * kThousand; ++yields) boost::this_fiber::yield();
    total += yields;
  });
  return total;
}

Checksum ping_pong() {
  // A channel keeps one of its slots empty, so these hold one item.
  boost::fibers::buffered_channel<int> there(2);
  boost::fibers::buffered_channel<int> back(2);
  fiber partner = start([&] {
    for (int i = 0; i < kMillion; ++i) back.push(there.value_pop() + 1);
  });
  int ball = 0;
  for (int i = 0; i < kMillion; ++i) {
    there.push(ball);
    ball = back.value_pop();
  }
  partner.join();
  return ball;
}

Checksum mutex() {
  boost::fibers::mutex lock;
  Checksum count = 0;
  start_and_join(kThousand, [&](int) {
    for (int i = 0; i < kThousand; ++i) {
      const std::lock_guard guard(lock);
      ++count;
    }
  });
  return count;
}

Checksum sum_leaves(int first, int leaves) {
  if (leaves == 1) return first;
  const int share = leaves / 10;
  std::array<Checksum, 10> sums{};
  // Running each child at once walks the tree depth first, with far fewer stacks alive.
  start_and_join(10, [&](int i) { sums[i] = sum_leaves(first + (i * share), share); }, launch::dispatch);
  return std::reduce(sums.begin(), sums.end());
}

Checksum skynet() { return sum_leaves(0, kMillion); }

template <int count>
Checksum sleepers() {
  std::atomic<Checksum> woken = 0;
  start_and_join(count, [&](int) {
    boost::this_fiber::sleep_for(500ms);
    ++woken;
  });
  return woken;
}

template <int count>
Checksum parked() {
  static std::atomic<Checksum> started;
  started = 0;
  for (int i = 0; i < count; ++i) {
    start([] {
      ++started;
      boost::this_fiber::sleep_for(1h);
    }).detach();
  }
  while (started < count) boost::this_fiber::sleep_for(10ms);
  return started;
}

void add_stealing_thread() {
  const auto steal = [] { boost::fibers::use_scheduling_algorithm<boost::fibers::algo::work_stealing>(2); };
  std::thread([steal] {
    steal();
    for (;;) boost::this_fiber::sleep_for(1h);
  }).detach();
  steal();
}

template <bool stealing, Checksum (*run)()>
void on_fiber() {
  if (stealing) add_stealing_thread();
  start_and_join(2, [](int) { boost::this_fiber::sleep_for(100ms); });
  answer_runs([] {
    Checksum checksum = 0;
    start([&] { checksum = run(); }).join();
    return checksum;
  });
}

template <bool stealing>
Workloads fiber_workloads() {
  const std::string_view variant = stealing ? "stealing" : "";
  return {
      {.name = "spawn_join", .main = on_fiber<stealing, spawn_join>, .variant = variant},
      {.name = "yield", .main = on_fiber<stealing, yield>, .variant = variant},
      {.name = "ping_pong", .main = on_fiber<stealing, ping_pong>, .variant = variant},
      {.name = "mutex", .main = on_fiber<stealing, mutex>, .variant = variant},
      {.name = "skynet", .main = on_fiber<stealing, skynet>, .variant = variant},
      {.name = "sleepers_10k", .main = on_fiber<stealing, sleepers<10 * kThousand>>, .variant = variant},
      {.name = "sleepers_100k", .main = on_fiber<stealing, sleepers<100 * kThousand>>, .variant = variant},
      {.name = "sleepers_1m", .main = on_fiber<stealing, sleepers<kMillion>>, .variant = variant},
      {.name = "parked_10k", .main = on_fiber<stealing, parked<10 * kThousand>>, .variant = variant},
      {.name = "parked_100k", .main = on_fiber<stealing, parked<100 * kThousand>>, .variant = variant},
      {.name = "parked_1m", .main = on_fiber<stealing, parked<kMillion>>, .variant = variant},
  };
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_named_workload(argc, argv, {bench::fiber_workloads<false>(), bench::fiber_workloads<true>()});
}
