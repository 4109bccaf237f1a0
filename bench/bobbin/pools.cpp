#include <atomic>

#include <bobbin/bobbin.hpp>

#include "workloads.hpp"

namespace bench {
namespace {

constexpr std::size_t kWorkers = 2;

Checksum pool_throughput(bobbin::ExecutorService& pool) {
  // Static, as for the peers: a task captures nothing, and the last one may still be notifying when this returns.
  alignas(64) static std::atomic<Checksum> tasks_run;
  alignas(64) static std::atomic<int> finished;
  tasks_run = 0;
  finished = 0;
  for (int i = 0; i < kMillion; ++i) {
    pool.execute([] {
      if (tasks_run.fetch_add(1) + 1 < kMillion) return;
      finished = 1;
      finished.notify_one();
    });
  }
  finished.wait(0);
  return tasks_run;
}

Checksum pool_roundtrip(bobbin::ExecutorService& pool) {
  Checksum sum = 0;
  for (int i = 0; i < 100 * kThousand; ++i) sum += pool.submit([i] { return i; }).get();
  return sum;
}

Checksum fib(int n) {
  if (n < 2) return n;
  auto first = bobbin::fork([n] { return fib(n - 1); });
  const Checksum second = fib(n - 2);
  return first.join() + second;
}

Checksum fork_join(bobbin::ExecutorService& pool) {
  return pool.submit([] { return fib(35); }).get();
}

Checksum future_chain() {
  Checksum sum = 0;
  for (int i = 0; i < kMillion; ++i) {
    const bobbin::Promise<int> first;
    bobbin::Future<int> last = first.get_future();
    for (int stage = 0; stage < 10; ++stage) last = std::move(last).then_apply([](int value) { return value + 1; });
    first.complete(i % 64);
    sum += last.join();
  }
  return sum;
}

template <Checksum (*run)(bobbin::ExecutorService&)>
void on_fixed_pool() {
  auto pool = bobbin::fixed_thread_pool(kWorkers);
  answer_runs([&] { return run(pool); });
}

template <Checksum (*run)(bobbin::ExecutorService&)>
void on_stealing_pool() {
  auto pool = bobbin::work_stealing_pool(kWorkers);
  answer_runs([&] { return run(pool); });
}

}  // namespace

Workloads pool_workloads() {
  return {
      {.name = "pool_throughput", .main = on_fixed_pool<pool_throughput>, .variant = "fixed"},
      {.name = "pool_throughput", .main = on_stealing_pool<pool_throughput>, .variant = "stealing"},
      {.name = "pool_roundtrip", .main = on_fixed_pool<pool_roundtrip>, .variant = "fixed"},
      {.name = "pool_roundtrip", .main = on_stealing_pool<pool_roundtrip>, .variant = "stealing"},
      {.name = "fork_join", .main = on_stealing_pool<fork_join>},
      {.name = "future_chain", .main = [] { answer_runs(future_chain); }},
  };
}

}  // namespace bench
