#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <numeric>

#include <bobbin/bobbin.hpp>

#include "common.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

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
    for (; yields < 10 * kThousand; ++yields) bobbin::this_thread::yield();
    total += yields;
  });
  return total;
}

Checksum million_round_trips() { return ping_pong(kMillion); }

Checksum mutex() {
  bobbin::Mutex lock;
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
  start_and_join(10, [&](int i) { sums[i] = sum_leaves(first + (i * share), share); });
  return std::reduce(sums.begin(), sums.end());
}

Checksum skynet() { return sum_leaves(0, kMillion); }

template <int count>
Checksum sleepers() {
  std::atomic<Checksum> woken = 0;
  start_and_join(count, [&](int) {
    bobbin::this_thread::sleep_for(500ms);
    ++woken;
  });
  return woken;
}

// Uses 32 KiB of the stack, a frame at a time, and returns 1.
[[gnu::noinline]] int go_deep(int frames = 32) {
  std::array<volatile char, 1024> frame{};
  frame[frames] = static_cast<char>(frames == 1 ? 1 : go_deep(frames - 1));
  return frame[frames];
}

enum class Stack {
  kDefault,
  kSmall,  // 256 KiB
  kCompact,
  kDeep,  // the default, of which the thread has used 32 KiB
};

template <int count, Stack stack = Stack::kDefault>
Checksum parked() {
  static std::atomic<Checksum> started;
  started = 0;
  const bobbin::ThreadOptions options{.stack_size = stack == Stack::kSmall ? 256 * 1024 : 0,
                                      .compact = stack == Stack::kCompact};
  for (int i = 0; i < count; ++i) {
    bobbin::start_virtual_thread(options, [] {
      started += stack == Stack::kDeep ? go_deep() : 1;
      bobbin::this_thread::sleep_for(1h);
    }).detach();
  }
  while (started < count) bobbin::this_thread::sleep_for(10ms);
  return started;
}

}  // namespace

Checksum ping_pong(int round_trips) {
  bobbin::BlockingQueue<int> there(1);
  bobbin::BlockingQueue<int> back(1);
  auto partner = bobbin::start_virtual_thread([&, round_trips] {
    for (int i = 0; i < round_trips; ++i) back.put(there.take().value() + 1);
  });
  int ball = 0;
  for (int i = 0; i < round_trips; ++i) {
    there.put(ball);
    ball = back.take().value();
  }
  partner.join();
  return ball;
}

Workloads thread_workloads() {
  using enum Stack;
  return {
      {.name = "spawn_join", .main = on_virtual_thread<spawn_join>},
      {.name = "yield", .main = on_virtual_thread<yield>},
      {.name = "ping_pong", .main = on_virtual_thread<million_round_trips>},
      {.name = "mutex", .main = on_virtual_thread<mutex>},
      {.name = "skynet", .main = on_virtual_thread<skynet>},
      {.name = "sleepers_10k", .main = on_virtual_thread<sleepers<10 * kThousand>>},
      {.name = "sleepers_100k", .main = on_virtual_thread<sleepers<100 * kThousand>>},
      {.name = "sleepers_1m", .main = on_virtual_thread<sleepers<kMillion>>},
      {.name = "parked_10k", .main = on_virtual_thread<parked<10 * kThousand>>},
      {.name = "parked_10k", .main = on_virtual_thread<parked<10 * kThousand, kSmall>>, .variant = "small_stack"},
      {.name = "parked_10k", .main = on_virtual_thread<parked<10 * kThousand, kCompact>>, .variant = "compact"},
      {.name = "parked_100k", .main = on_virtual_thread<parked<100 * kThousand>>},
      {.name = "parked_100k", .main = on_virtual_thread<parked<100 * kThousand, kSmall>>, .variant = "small_stack"},
      {.name = "parked_100k", .main = on_virtual_thread<parked<100 * kThousand, kCompact>>, .variant = "compact"},
      {.name = "parked_1m", .main = on_virtual_thread<parked<kMillion>>},
      {.name = "parked_1m", .main = on_virtual_thread<parked<kMillion, kSmall>>, .variant = "small_stack"},
      {.name = "parked_1m", .main = on_virtual_thread<parked<kMillion, kCompact>>, .variant = "compact"},
      {.name = "parked_deep", .main = on_virtual_thread<parked<10 * kThousand, kDeep>>},
  };
}

}  // namespace bench
