#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <bobbin/pool/executor_stats.hpp>
#include <bobbin/vthread/scheduler.hpp>

#include "metrics/component.hpp"
#include "pool/service/executor_info.hpp"

// The live executors, schedulers and components of the process, as plain values. Thread-safe, and works while every
// carrier is stuck.

namespace bobbin::detail {

struct ExecutorReport {
  ExecutorInfo info;
  ExecutorStats stats;
};

struct CarrierReport {
  std::string name;
  const char* state = "";  // idle, running, in call or stuck
  std::size_t queued = 0;  // threads that are ready or have not begun
  std::chrono::nanoseconds cpu_time{};
};

struct SchedulerReport {
  SchedulerOptions options;  // with the defaults filled in
  SchedulerStats stats;
  std::vector<CarrierReport> carriers;  // those that run
  std::size_t injected = 0;             // threads in the injection queue
};

/// By id. Scopes are left out, since there may be one for each request.
[[nodiscard]] std::vector<ExecutorReport> list_executors();

/// The oldest first.
[[nodiscard]] std::vector<SchedulerReport> list_schedulers();

/// Includes one report for all calls of retry() together, once any attempt has failed.
[[nodiscard]] std::vector<ComponentReport> list_components();

}  // namespace bobbin::detail
