// The pool workloads, for any pool of two workers that has `post(task)`.
#pragma once

#include <atomic>
#include <future>
#include <memory>

#include "harness/harness.hpp"

namespace bench {

template <class Pool>
Checksum pool_throughput(Pool& pool) {
  // Static, so that a task captures nothing and the last one may still be notifying when this returns.
  alignas(64) static std::atomic<Checksum> tasks_run;
  alignas(64) static std::atomic<int> finished;
  tasks_run = 0;
  finished = 0;
  for (int i = 0; i < kMillion; ++i) {
    pool.post([] {
      if (tasks_run.fetch_add(1) + 1 < kMillion) return;
      finished = 1;
      finished.notify_one();
    });
  }
  finished.wait(0);
  return tasks_run;
}

template <class Pool>
Checksum pool_roundtrip(Pool& pool) {
  Checksum sum = 0;
  for (int i = 0; i < 100 * kThousand; ++i) {
    auto answer = std::make_shared<std::promise<int>>();
    std::future<int> future = answer->get_future();
    pool.post([answer, i] { answer->set_value(i); });
    sum += future.get();
  }
  return sum;
}

template <class Pool, Checksum (*run)(Pool&)>
void on_pool() {
  Pool pool;
  answer_runs([&] { return run(pool); });
}

template <class Pool>
Workloads pool_workloads() {
  return {
      {.name = "pool_throughput", .main = on_pool<Pool, pool_throughput<Pool>>},
      {.name = "pool_roundtrip", .main = on_pool<Pool, pool_roundtrip<Pool>>},
  };
}

}  // namespace bench
