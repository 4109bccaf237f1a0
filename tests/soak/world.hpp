#pragma once

#include <array>
#include <chrono>

#include <bobbin/bobbin.hpp>

namespace bobbin::soak {

/// The schedulers and the executors that last the whole run, so that a leak in them shows. The executors have names,
/// or the metrics would group them with short-lived ones, and keep the counts of those on the heap.
struct World {
  static constexpr std::size_t kCarriers = 3;
  static constexpr std::size_t kWorkers = 2;
  static constexpr std::size_t kSpares = 2;
  /// More than the load's threads can hold while they wait for others: four for each of six drivers. The default limit
  /// is left to short-lived schedulers, since every search and tick visits each spare that a warm-up has made.
  static constexpr std::size_t kAmpleSpares = 24;
  static constexpr std::chrono::milliseconds kKeepAlive{2};

  /// Brings to its full size all that bobbin makes on demand and then keeps. Afterwards, any growth is a leak.
  void fill_caches();

  Scheduler scheduler{{.name = "world", .carriers = kCarriers, .max_spares = kAmpleSpares}};
  /// It often reaches its limit, so none of its threads may hold a carrier while it waits for another.
  Scheduler bounded{{.name = "bounded", .carriers = kWorkers, .max_spares = kSpares}};
  ThreadPool pool{{.name = "pool", .core_size = kWorkers, .keep_alive = kKeepAlive, .allow_core_timeout = true}};
  ScheduledThreadPool scheduled{{.name = "timed", .threads = kWorkers}};
  WorkStealingPool stealing{
      {.name = "stealing", .parallelism = kWorkers, .max_spares = kSpares, .keep_alive = kKeepAlive}};
  VirtualThreadExecutor unlimited{{.name = "unlimited", .scheduler = &scheduler}};
  VirtualThreadExecutor limited{{.name = "limited", .max_concurrency = kWorkers, .scheduler = &bounded}};
  std::array<ExecutorService*, 6> executors{&pool, &scheduled, &stealing, &unlimited, &limited, &common_pool()};
};

/// Makes every worker of the common pool use the same amount of heap. Call it before that pool's first task.
void skip_short_worker_names();

}  // namespace bobbin::soak
