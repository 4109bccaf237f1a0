#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <bobbin/pool/executor_stats.hpp>
#include <bobbin/vthread/scheduler.hpp>

#include "pool/executor_profile.hpp"
#include "vthread/vital_signs.hpp"

// The live executors and schedulers of the process, as plain values. Thread-safe, and needs no carrier to be moving.

namespace bobbin::detail {

struct ExecutorReport {
  ExecutorProfile profile;
  ExecutorStats stats;
};

struct CarrierReport {
  std::string name;
  bool is_spare = false;
  bool is_asleep = false;
  Health health = Health::kMoving;
  std::size_t residents = 0;
  std::size_t fresh = 0;  // threads that have not begun
  std::chrono::nanoseconds cpu_time{};
};

struct SchedulerReport {
  SchedulerOptions options;  // with the defaults filled in
  SchedulerStats stats;
  std::vector<CarrierReport> carriers;  // those that run
};

/// By id. Scopes are left out, since there may be one for each request.
[[nodiscard]] std::vector<ExecutorReport> list_executors();

/// The oldest first.
[[nodiscard]] std::vector<SchedulerReport> list_schedulers();

}  // namespace bobbin::detail
