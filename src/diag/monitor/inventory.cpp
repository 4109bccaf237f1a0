#include "diag/monitor/inventory.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "future/retry_counts.hpp"
#include "pool/service/service_core.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

const char* state_of(const Heartbeat& heartbeat) noexcept {
  if (heartbeat.is_stalled.load(std::memory_order_relaxed)) return "stuck";
  if (heartbeat.is_in_call()) return "in call";
  return heartbeat.is_asleep() ? "idle" : "running";
}

}  // namespace

std::vector<ExecutorReport> list_executors() {
  std::vector<ExecutorReport> reports;
  ServiceCore::for_each([&](const ServiceCore& core) { reports.push_back({core.info(), core.stats()}); });
  std::ranges::sort(reports, {}, [](const ExecutorReport& report) { return report.info.id; });
  return reports;
}

std::vector<SchedulerReport> list_schedulers() {
  std::vector<SchedulerReport> reports;
  SchedulerCore::for_each([&](SchedulerCore& scheduler) {
    SchedulerReport report{.options = scheduler.options(), .stats = scheduler.stats(), .carriers = {}};
    for (Carrier* carrier : scheduler.carriers()) {
      if (!carrier->is_running()) continue;
      const pid_t kernel_id = carrier->own_kernel_id();
      report.carriers.push_back(
          {.name = carrier->name(),
           .state = state_of(carrier->heartbeat()),
           .queued = carrier->queue().size(),
           .cpu_time = kernel_id != 0 ? read_clock(cpu_clock_of(kernel_id)) : std::chrono::nanoseconds()});
    }
    report.injected = scheduler.injection_queue().size();
    reports.push_back(std::move(report));
  });
  return reports;
}

std::vector<ComponentReport> list_components() {
  std::vector<ComponentReport> reports = Component::list();
  if (const RetryCounts counts = count_retries(); counts.retries + counts.given_up > 0) {
    reports.push_back({.kind = {.title = "retry", .prefix = "retry"},
                       .metrics = {{"retries_total", "Failed attempts that led to another.", counts.retries},
                                   {"given_up_total", "Failed attempts that were the last.", counts.given_up}}});
  }
  return reports;
}

}  // namespace bobbin::detail
