// The hot paths, for counting instructions. Each does as many operations as the request says, a multiple of a thousand,
// and answers how many it did. Pools have as many workers as the driver asks for carriers.

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <string>
#include <vector>

#include <bobbin/bobbin.hpp>

#include "common.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

std::size_t worker_count() {
  const char* setting = secure_getenv("BOBBIN_CARRIERS");
  return setting != nullptr ? std::stoul(setting) : 2;
}

// Under valgrind a carrier that awaits its turn looks stuck, and spares would change the number of carriers.
bobbin::Scheduler& scheduler_without_spares() {
  static bobbin::Scheduler scheduler({.carriers = worker_count(), .max_spares = 0});
  return scheduler;
}

Checksum spawns(int count) {
  std::atomic<Checksum> done = 0;
  for (int round = 0; round < count / kThousand; ++round) start_and_join(kThousand, [&](int) { ++done; });
  return done;
}

Checksum on_a_thousand_threads(int count, const auto& operation) {
  std::atomic<Checksum> total = 0;
  start_and_join(kThousand, [&](int) {
    int done = 0;
    for (; done < count / kThousand; ++done) operation();
    total += done;
  });
  return total;
}

Checksum yields(int count) {
  return on_a_thousand_threads(count, [] { bobbin::this_thread::yield(); });
}

Checksum sleeps(int count) {
  return on_a_thousand_threads(count, [] { bobbin::this_thread::sleep_for(std::chrono::milliseconds(1)); });
}

// The holder yields, since valgrind would otherwise hardly ever let two threads meet at the lock.
Checksum contended_locks(int count) {
  bobbin::Mutex lock;
  return on_a_thousand_threads(count, [&] {
    const std::lock_guard guard(lock);
    bobbin::this_thread::yield();
  });
}

Checksum free_locks(int count) {
  bobbin::Mutex lock;
  return on_a_thousand_threads(count, [&] { const std::lock_guard guard(lock); });
}

Checksum submit_in_batches(bobbin::ExecutorService& executor, int count) {
  Checksum done = 0;
  std::vector<bobbin::Future<int>> batch;
  for (int round = 0; round < count / kThousand; ++round) {
    for (int i = 0; i < kThousand; ++i) batch.push_back(executor.submit([] { return 1; }));
    for (bobbin::Future<int>& result : batch) done += result.get();
    batch.clear();
  }
  return done;
}

Checksum fixed_pool_tasks(int count) {
  static auto pool = bobbin::fixed_thread_pool(worker_count());
  return submit_in_batches(pool, count);
}

Checksum stealing_pool_tasks(int count) {
  static auto pool = bobbin::work_stealing_pool(worker_count());
  return submit_in_batches(pool, count);
}

Checksum virtual_thread_tasks(int count) {
  static auto executor = bobbin::virtual_thread_per_task_executor({.scheduler = &scheduler_without_spares()});
  return submit_in_batches(executor, count);
}

Checksum fork_tree(int count) {
  if (count == 0) return 0;
  auto half = bobbin::fork([count] { return fork_tree(count / 2); });
  const Checksum rest = fork_tree(count - 1 - (count / 2));
  return 1 + rest + half.join();
}

Checksum forks(int count) {
  static auto pool = bobbin::work_stealing_pool(worker_count());
  return pool.submit([count] { return fork_tree(count); }).get();
}

template <Checksum (*run)(int)>
void from_main_thread() {
  answer_requests([](int size) { return Answer{run(size)}; });
}

template <Checksum (*run)(int)>
void from_virtual_thread() {
  answer_requests([](int size) {
    Answer answer;
    scheduler_without_spares().start([&] { answer.checksum = run(size); }).join();
    return answer;
  });
}

}  // namespace

Workloads operation_workloads() {
  return {
      {.name = "count_spawn_join", .main = from_virtual_thread<spawns>},
      {.name = "count_yield", .main = from_virtual_thread<yields>},
      {.name = "count_ping_pong", .main = from_virtual_thread<ping_pong>},
      {.name = "count_mutex", .main = from_virtual_thread<free_locks>},
      {.name = "count_mutex_contended", .main = from_virtual_thread<contended_locks>},
      {.name = "count_sleep", .main = from_virtual_thread<sleeps>},
      {.name = "count_fixed_pool", .main = from_main_thread<fixed_pool_tasks>},
      {.name = "count_stealing_pool", .main = from_main_thread<stealing_pool_tasks>},
      {.name = "count_fork_join", .main = from_main_thread<forks>},
      {.name = "count_per_task", .main = from_virtual_thread<virtual_thread_tasks>},
  };
}

}  // namespace bench
