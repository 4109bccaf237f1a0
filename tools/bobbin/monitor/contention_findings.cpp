#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/terminal.hpp"
#include "monitor/findings.hpp"
#include "monitor/scheduling_delay.hpp"
#include "printable.hpp"
#include "profile/places.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

constexpr double kThreadsInConvoy = 4;
constexpr std::size_t kMostConvoys = 5;
constexpr std::size_t kFramesOfConvoy = 8;
constexpr std::chrono::milliseconds kLongQueueing{10};

bool is_most_of(std::size_t count, const Measurements& measurements) {
  return 4 * count >= 3 * measurements.readings.size();
}

double seconds_watched(const Measurements& measurements) {
  return std::max(measurements.readings.back().time - measurements.readings.front().time, 1e-9);
}

Finding describe_convoy(const detail::ProfileData& data, const Place& lock) {
  const detail::ProfileRow& waiter = *places_of_threads(data, lock.rows).front().heaviest;
  Finding finding{
      FindingKind::kLockConvoy, printable(waiter.lock),
      fmt::format("On average {} threads queued for it, most of them", format_number(lock.seconds / data.duration)),
      "Do less while holding it: compute and do I/O before or after, or hand that work to one thread through a "
      "BlockingQueue. If that is not enough, split the data over several locks.",
      frames_to_show(data, waiter.stack, kFramesOfConvoy)};
  const std::optional<Place> holder = usual_place_of_holder(data, lock.rows);
  if (!holder) {
    finding.holder = "None was seen: readers hold it, or each hold is too brief, or its holder has ended.";
    return finding;
  }
  const detail::ProfileRow& row = *holder->heaviest;
  finding.holder =
      fmt::format("For {} of that time its holder, such as #{}{}, was {}", format_share(holder->seconds / lock.seconds),
                  row.holder_id, row.holder_name.empty() ? "" : ' ' + detail::in_quotes(row.holder_name),
                  printable(row.holder_state));
  finding.holder_stack = frames_to_show(data, row.holder_stack, kFramesOfConvoy);
  return finding;
}

void check_locks(const detail::ProfileData& data, std::vector<Finding>& findings) {
  std::map<std::string_view, Place> by_lock;
  for (const detail::ProfileRow& row : data.rows) {
    if (row.lock.empty()) continue;
    by_lock[row.lock].seconds += row.seconds;
    by_lock[row.lock].rows.push_back(&row);
  }
  std::vector<Place> convoys;
  for (auto& [name, lock] : by_lock) {
    if (lock.seconds >= kThreadsInConvoy * data.duration) convoys.push_back(std::move(lock));
  }
  std::ranges::sort(convoys, std::greater(), &Place::seconds);
  convoys.resize(std::min(convoys.size(), kMostConvoys));
  for (const Place& lock : convoys) findings.push_back(describe_convoy(data, lock));
}

// In CPUs. A carrier that was not there at first has used all of its time since.
double cpu_of_carriers(const Measurements& measurements, const std::string& scheduler) {
  const auto cpu_times = [&](const detail::Reading& reading) {
    std::map<std::string_view, double> times;
    for (const detail::CarrierReading& one : reading.carriers) {
      if (one.scheduler < reading.schedulers.size() && reading.schedulers[one.scheduler].name == scheduler)
        times[one.name] += one.cpu_time;
    }
    return times;
  };
  auto before = cpu_times(measurements.readings.front());
  double used = 0;
  for (const auto& [name, time] : cpu_times(measurements.readings.back())) used += std::max(time - before[name], 0.0);
  return used / seconds_watched(measurements);
}

// A long delay alone may be one burst, or one pause of the whole machine. A queue alone is how a busy server batches.
void check_carriers(const Measurements& measurements, std::vector<Finding>& findings) {
  std::map<std::string, std::vector<const detail::SchedulerReading*>> backlogs;
  for (const detail::Reading& reading : measurements.readings) {
    for (const detail::SchedulerReading& one : reading.schedulers) {
      if (one.queued >= std::max<std::uint64_t>(one.carriers, 2)) backlogs[one.name].push_back(&one);
    }
  }
  for (const auto& [name, readings] : backlogs) {
    const Histogram delays = delays_between(measurements.readings.front(), measurements.readings.back(), name);
    if (!is_most_of(readings.size(), measurements) || (delays.count() > 0 && delays.percentile(90) < kLongQueueing))
      continue;
    const auto& worst = *std::ranges::max(readings, {}, &detail::SchedulerReading::queued);
    const double cpus = cpu_of_carriers(measurements, name);
    const bool are_busy =
        cpus >= 0.8 * static_cast<double>(std::min(worst.carriers, measurements.readings.back().cpus));
    const std::string waits =
        delays.count() == 0 ? "None of them got one"
                            : fmt::format("The scheduling delay was {} at p50 and {} at p90",
                                          format_length(delays.percentile(50)), format_length(delays.percentile(90)));
    findings.push_back(
        {FindingKind::kStarvedCarriers, "the scheduler " + detail::in_quotes(name),
         fmt::format("Up to {} were ready and had no carrier. {}. Its {} used {:.0f}% CPU, and the process may use {}.",
                     format_count(worst.queued, "thread"), waits, format_count(worst.carriers, "carrier"), 100 * cpus,
                     format_count(measurements.readings.back().cpus, "CPU")),
         are_busy
             ? "The carriers are busy: `bobbin profile` shows with what. Compute less, move that work to a ThreadPool, "
               "admit fewer requests at once, or give the scheduler more carriers and CPUs."
             : "The carriers get too little CPU. `bobbin profile --kind wall` shows any calls that block them. If "
               "there "
               "are none, look for a cgroup's CPU limit, or for other threads and processes on those CPUs."});
  }
}

double metric_of(const detail::ComponentReading& component, std::string_view name) {
  const auto found = std::ranges::find(component.metrics, name, &detail::MetricReading::name);
  return found != component.metrics.end() ? found->value : 0;
}

// By Little's law, a borrower's mean wait is the number of waiters divided by the rate of leases.
void check_resource_pool(const Measurements& measurements, const std::vector<const detail::ComponentReading*>& readings,
                         std::vector<Finding>& findings) {
  const auto growth = [&](std::string_view metric) {
    return metric_of(*readings.back(), metric) - metric_of(*readings.front(), metric);
  };
  const auto mean = [&](std::string_view metric) {
    double sum = 0;
    for (const detail::ComponentReading* one : readings) sum += metric_of(*one, metric);
    return sum / static_cast<double>(readings.size());
  };
  const auto is_exhausted = [](const detail::ComponentReading* one) {
    return metric_of(*one, "waiters") > 0;  // not in_use, since pools that share a name are added up
  };
  const double rate = growth("leases_total") / seconds_watched(measurements);
  const bool waits_long =
      is_most_of(static_cast<std::size_t>(std::ranges::count_if(readings, is_exhausted)), measurements) &&
      mean("waiters") >= rate * in_seconds(kLongQueueing);
  const std::string& name = readings.back()->name;
  if (!waits_long && growth("rejected_total") <= 0) return;
  std::string evidence =
      fmt::format("Of its max_size of {}, on average {} were lent and {} being made, while {} threads waited. ",
                  format_number(metric_of(*readings.back(), "max_size")), format_number(mean("in_use")),
                  format_number(mean("making")), format_number(mean("waiters")));
  evidence += rate > 0 ? fmt::format("A borrower waited about {}, and kept its lease for about {}.",
                                     format_seconds(mean("waiters") / rate), format_seconds(mean("in_use") / rate))
                       : "None of them got a lease.";
  if (growth("rejected_total") > 0)
    evidence += fmt::format(" Past max_waiters, it refused {}.", format_number(growth("rejected_total")));
  findings.push_back(
      {FindingKind::kResourcePoolExhausted,
       name.empty() ? "a ResourcePool without a name" : "the ResourcePool " + detail::in_quotes(name), evidence,
       "Give leases back sooner: `bobbin profile --kind wait` shows what the borrowers wait for. Raise max_size "
       "only if the service behind it can take more."});
}

}  // namespace

std::vector<Finding> check_contention(const Measurements& measurements) {
  std::vector<Finding> findings;
  check_locks(measurements.lock_waits, findings);
  check_carriers(measurements, findings);
  std::map<std::string_view, std::vector<const detail::ComponentReading*>> pools;
  for (const detail::Reading& reading : measurements.readings) {
    for (const detail::ComponentReading& one : reading.components) {
      if (one.kind == "ResourcePool") pools[one.name].push_back(&one);
    }
  }
  for (const auto& [name, readings] : pools) check_resource_pool(measurements, readings, findings);
  return findings;
}

}  // namespace bobbin::tool
