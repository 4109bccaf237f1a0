#include "diag/inventory.hpp"

#include <algorithm>

#include "pool/service_core.hpp"
#include "vthread/carrier.hpp"
#include "vthread/scheduler_core.hpp"

namespace bobbin::detail {

std::vector<ExecutorReport> list_executors() {
  std::vector<ExecutorReport> reports;
  ServiceCore::for_each([&](const ServiceCore& core) {
    ExecutorProfile profile = core.profile();
    if (profile.kind != ExecutorKind::kScope) reports.push_back({.profile = std::move(profile), .stats = core.stats()});
  });
  std::ranges::sort(reports, {}, [](const ExecutorReport& report) { return report.profile.id; });
  return reports;
}

std::vector<SchedulerReport> list_schedulers() {
  std::vector<SchedulerReport> reports;
  SchedulerCore::for_each([&](SchedulerCore& scheduler) {
    SchedulerReport report{.options = scheduler.options(), .stats = scheduler.stats(), .carriers = {}};
    std::size_t number = 0;
    for (Carrier* carrier : scheduler.balancer().carriers()) {
      ++number;
      if (!carrier->is_running()) continue;
      report.carriers.push_back({.name = carrier->name(),
                                 .is_spare = number > report.options.carriers,
                                 .is_asleep = carrier->inbox().is_asleep(),
                                 .health = carrier->vital_signs().health(),
                                 .residents = carrier->roster().residents(),
                                 .fresh = carrier->roster().fresh(),
                                 .cpu_time = carrier->vital_signs().cpu_time(carrier->roster())});
    }
    reports.push_back(std::move(report));
  });
  return reports;
}

}  // namespace bobbin::detail
