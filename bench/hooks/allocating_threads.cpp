// Threads that allocate. An allocator that keeps a cache for each thread has to build one for each of these.

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <numeric>

#include <bobbin/bobbin.hpp>

#include "bobbin/common.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

// Not inlined, or the compiler would leave the allocation out.
[[gnu::noinline]] std::unique_ptr<int> allocate_one() { return std::make_unique<int>(1); }

Checksum spawn_join() {
  Checksum total = 0;
  for (int round = 0; round < 100; ++round) {
    std::array<int, kThousand> marks{};
    start_and_join(kThousand, [&](int i) { marks[i] = *allocate_one(); });
    total += std::reduce(marks.begin(), marks.end());
  }
  return total;
}

Checksum parked_100k() {
  constexpr int kCount = 100 * kThousand;
  static std::atomic<Checksum> started;
  started = 0;
  for (int i = 0; i < kCount; ++i) {
    bobbin::start_virtual_thread([] {
      const std::unique_ptr<int> one = allocate_one();
      started += *one;
      bobbin::this_thread::sleep_for(1h);
    }).detach();
  }
  while (started < kCount) bobbin::this_thread::sleep_for(10ms);
  return started;
}

}  // namespace

Workloads allocating_thread_workloads() {
  return {
      {.name = "other_allocator", .main = on_virtual_thread<spawn_join>, .variant = "spawn_join"},
      {.name = "other_allocator", .main = on_virtual_thread<parked_100k>, .variant = "parked_100k"},
  };
}

}  // namespace bench
