// The hot paths, for counting instructions. Each does as many operations as the request says, and answers how many it
// did. Pools have as many workers as the driver asks for carriers.
//
// Most work by the thousand, which under valgrind leaves workers no time to go idle. The lone ones do one operation
// after each idle gap, and so count what it costs to wake a worker and to let it look for more.

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <latch>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <bobbin/bobbin.hpp>

#include "common.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

constexpr std::chrono::milliseconds kIdleGap{1};  // long enough for a worker to fall asleep

std::size_t worker_count() {
  const char* setting = secure_getenv("BOBBIN_CARRIERS");
  return setting != nullptr ? std::stoul(setting) : 2;
}

// Under valgrind a carrier that waits for the CPU looks stuck, and spares would change the number of carriers.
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
  return on_a_thousand_threads(count, [] { bobbin::this_thread::sleep_for(kIdleGap); });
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

Checksum lone_sleeps(int count) {
  int done = 0;
  for (; done < count; ++done) bobbin::this_thread::sleep_for(kIdleGap);
  return done;
}

// Starts every worker first. They start on demand, and under valgrind a few would be enough for all the work.
template <auto make_pool>
bobbin::ExecutorService& fully_started() {
  static std::latch all_at_work(static_cast<std::ptrdiff_t>(worker_count()));
  static auto pool = make_pool(worker_count());
  if (!all_at_work.try_wait()) {
    for (std::size_t i = 0; i < worker_count(); ++i) pool.execute([] { all_at_work.arrive_and_wait(); });
    all_at_work.wait();
  }
  return pool;
}

bobbin::ExecutorService& fixed_pool() {
  return fully_started<[](std::size_t workers) { return bobbin::fixed_thread_pool(workers); }>();
}

bobbin::ExecutorService& stealing_pool() {
  return fully_started<[](std::size_t workers) { return bobbin::work_stealing_pool(workers); }>();
}

bobbin::ExecutorService& per_task_executor() {
  bobbin::Scheduler& scheduler = scheduler_without_spares();
  static auto executor = bobbin::virtual_thread_per_task_executor({.scheduler = &scheduler});
  return executor;
}

template <bobbin::ExecutorService& (*find_executor)()>
Checksum batches_of_tasks(int count) {
  bobbin::ExecutorService& executor = find_executor();
  Checksum done = 0;
  std::vector<bobbin::Future<int>> batch;
  for (int round = 0; round < count / kThousand; ++round) {
    for (int i = 0; i < kThousand; ++i) batch.push_back(executor.submit([] { return 1; }));
    for (bobbin::Future<int>& result : batch) done += result.get();
    batch.clear();
  }
  return done;
}

template <bobbin::ExecutorService& (*find_executor)()>
Checksum lone_tasks(int count) {
  bobbin::ExecutorService& executor = find_executor();
  Checksum done = 0;
  for (int i = 0; i < count; ++i) {
    done += executor.submit([] { return 1; }).get();
    std::this_thread::sleep_for(kIdleGap);
  }
  return done;
}

Checksum fork_tree(int count) {
  if (count == 0) return 0;
  auto half = bobbin::fork([count] { return fork_tree(count / 2); });
  const Checksum rest = fork_tree(count - 1 - (count / 2));
  return 1 + rest + half.join();
}

Checksum forks(int count) {
  return stealing_pool().submit([count] { return fork_tree(count); }).get();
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
      {.name = "count_fixed_pool", .main = from_main_thread<batches_of_tasks<fixed_pool>>},
      {.name = "count_stealing_pool", .main = from_main_thread<batches_of_tasks<stealing_pool>>},
      {.name = "count_fork_join", .main = from_main_thread<forks>},
      {.name = "count_per_task", .main = from_virtual_thread<batches_of_tasks<per_task_executor>>},
      {.name = "count_lone_sleep", .main = from_virtual_thread<lone_sleeps>},
      {.name = "count_lone_fixed_pool", .main = from_main_thread<lone_tasks<fixed_pool>>},
      {.name = "count_lone_stealing_pool", .main = from_main_thread<lone_tasks<stealing_pool>>},
      {.name = "count_lone_per_task", .main = from_main_thread<lone_tasks<per_task_executor>>},
  };
}

}  // namespace bench
