#pragma once

#include <array>
#include <chrono>

#include <bobbin/bobbin.hpp>

namespace bobbin::soak {

/// The schedulers and the executors that last the whole run, so that whatever piles up in them shows.
struct World {
  static constexpr std::size_t kCarriers = 3;
  static constexpr std::size_t kWorkers = 2;
  static constexpr std::size_t kSpares = 2;
  static constexpr std::chrono::milliseconds kKeepAlive{2};

  /// Brings to its full size all that bobbin makes on demand and then keeps. Afterwards, any growth is a leak.
  void fill_caches();

  Scheduler scheduler{{.name = "world", .carriers = kCarriers}};
  /// Its limit is hard, so none of its threads may hold a carrier while it waits for another.
  Scheduler bounded{{.name = "bounded", .carriers = kWorkers, .max_spares = kSpares}};
  ThreadPool pool{{.core_size = kWorkers, .keep_alive = kKeepAlive, .allow_core_timeout = true}};
  ScheduledThreadPool scheduled{{.threads = kWorkers}};
  WorkStealingPool stealing{{.parallelism = kWorkers, .max_spares = kSpares, .keep_alive = kKeepAlive}};
  VirtualThreadExecutor unlimited{{.scheduler = &scheduler}};
  VirtualThreadExecutor limited{{.max_concurrency = kWorkers, .scheduler = &bounded}};
  std::array<ExecutorService*, 6> executors{&pool, &scheduled, &stealing, &unlimited, &limited, &common_pool()};
};

/// Has every worker of the common pool take the same memory. It comes before that pool's first task.
void skip_short_worker_names();

}  // namespace bobbin::soak
