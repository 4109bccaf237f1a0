#include "monitor/top_table.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "monitor/scheduling_delay.hpp"
#include "printable.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

using detail::CarrierReading;
using detail::ComponentReading;
using detail::ExecutorReading;
using detail::Reading;

// Names come last, so one of any width leaves the columns straight.
constexpr std::string_view kExecutorRow = "{:>9} {:>7} {:>11} {:>8} {:>8} {:>7} {:>7} {:>8} {:>8}  {}";
constexpr std::string_view kSchedulerRow = "{:>9} {:>9} {:>9} {:>8} {:>8} {:>7} {:>7}  {}";
constexpr std::string_view kCarrierRow = "{:>9} {:>7} {:>11}  {}";
constexpr std::size_t kLinesAroundRows = 5;

// A count that has fallen belongs to a new object, which started from zero.
template <class T>
double growth_of(T before, T after) {
  return static_cast<double>(after >= before ? after - before : after);
}

std::string out_of(std::uint64_t count, std::uint64_t limit) {
  return limit == kUnbounded ? std::to_string(count) : fmt::format("{}/{}", count, limit);
}

std::string mean_length(double seconds, double count) { return count > 0 ? format_seconds(seconds / count) : "-"; }

std::string cpu_share(double cpu_time, double seconds) { return fmt::format("{:.0f}%", 100 * cpu_time / seconds); }

std::vector<std::string> executor_rows(const Reading& before, const Reading& after, double seconds) {
  std::vector<ExecutorReading> executors = after.executors;
  std::ranges::sort(executors, std::ranges::greater(),
                    [](const ExecutorReading& one) { return std::pair(one.active + one.queued, ~one.id); });
  std::vector<std::string> rows;
  for (const ExecutorReading& now : executors) {
    const auto found = std::ranges::find(before.executors, now.id, &ExecutorReading::id);
    const ExecutorReading then = found != before.executors.end() ? *found : ExecutorReading();
    const auto growth = [&](auto field) { return growth_of(then.*field, now.*field); };
    const auto rate = [&](auto field) { return format_number(growth(field) / seconds); };
    rows.push_back(fmt::format(kExecutorRow, out_of(now.threads, now.max_size), now.active,
                               out_of(now.queued, now.capacity), rate(&ExecutorReading::submitted),
                               rate(&ExecutorReading::completed), rate(&ExecutorReading::failed),
                               rate(&ExecutorReading::rejected),
                               mean_length(growth(&ExecutorReading::wait_time), growth(&ExecutorReading::waits)),
                               mean_length(growth(&ExecutorReading::run_time), growth(&ExecutorReading::runs)),
                               printable(now.name + " (" + now.kind + ')')));
  }
  return rows;
}

std::vector<std::string> scheduler_rows(const Reading& before, const Reading& after) {
  std::vector<std::string> rows;
  rows.reserve(after.schedulers.size());
  for (const detail::SchedulerReading& one : after.schedulers) {
    const Histogram delays = delays_between(before, after, one.name);
    const auto delay = [&](double percent) {
      return delays.count() > 0 ? format_length(delays.percentile(percent)) : "-";
    };
    rows.push_back(fmt::format(kSchedulerRow, delay(50), delay(99), one.carriers, out_of(one.spares, one.max_spares),
                               one.queued, one.blocking_calls, one.waiting_calls, printable(one.name)));
  }
  return rows;
}

std::vector<std::string> carrier_rows(const Reading& before, const Reading& after, double seconds) {
  const auto is_stuck = [](const CarrierReading& one) { return one.state == "stuck"; };
  std::vector<CarrierReading> carriers;
  std::ranges::copy_if(after.carriers, std::back_inserter(carriers), is_stuck);
  std::ranges::remove_copy_if(after.carriers, std::back_inserter(carriers), is_stuck);
  std::vector<std::string> rows;
  for (const CarrierReading& now : carriers) {
    const auto then = std::ranges::find_if(before.carriers, [&](const CarrierReading& one) {
      return one.scheduler == now.scheduler && one.name == now.name;
    });
    const double cpu_time = growth_of(then != before.carriers.end() ? then->cpu_time : 0, now.cpu_time);
    rows.push_back(
        fmt::format(kCarrierRow, printable(now.state), cpu_share(cpu_time, seconds), now.queued, printable(now.name)));
  }
  return rows;
}

// Gauges as they are now, and of the counters those that have moved, as rates.
std::string component_row(const ComponentReading& then, const ComponentReading& now, double seconds) {
  constexpr std::string_view kCounterSuffix = "_total";
  std::vector<std::string> figures;
  for (const auto& [name, value] : now.metrics) {
    if (!name.ends_with(kCounterSuffix)) {
      figures.push_back(fmt::format("{} {}", name, value));
      continue;
    }
    const auto earlier = std::ranges::find(then.metrics, name, &detail::MetricReading::name);
    const double growth = growth_of(earlier != then.metrics.end() ? earlier->value : 0, value);
    if (growth <= 0) continue;
    figures.push_back(
        fmt::format("{} {}/s", name.substr(0, name.size() - kCounterSuffix.size()), format_number(growth / seconds)));
  }
  const std::string label = now.name.empty() ? now.kind : now.name + " (" + now.kind + ')';
  return printable(fmt::format("  {}: {}", label, figures.empty() ? "-" : fmt::to_string(fmt::join(figures, ", "))));
}

std::vector<std::string> component_rows(const Reading& before, const Reading& after, double seconds) {
  std::map<std::pair<std::string, std::string>, ComponentReading> earlier;
  for (const ComponentReading& then : before.components) earlier[{then.kind, then.name}] = then;
  std::vector<std::string> rows;
  rows.reserve(after.components.size());
  for (const ComponentReading& now : after.components) {
    rows.push_back(component_row(earlier[{now.kind, now.name}], now, seconds));
  }
  return rows;
}

void add_section(std::vector<std::string>& lines, std::string heading, std::vector<std::string> rows,
                 std::size_t room) {
  if (rows.empty()) return;
  if (rows.size() > room) {
    rows[room - 1] = fmt::format("and {} more", rows.size() - room + 1);
    rows.resize(room);
  }
  lines.insert(lines.end(), {"", std::move(heading)});
  lines.insert(lines.end(), rows.begin(), rows.end());
}

}  // namespace

std::vector<std::string> top_table(pid_t process, const Reading& before, const Reading& after, std::size_t most_lines) {
  const double seconds = std::max(after.time - before.time, 1e-9);
  std::vector<std::string> lines{
      fmt::format("process {}: {} CPU, {}, {} started/s", process, cpu_share(after.cpu_time - before.cpu_time, seconds),
                  format_count(after.virtual_threads, "virtual thread"),
                  format_number(growth_of(before.threads_started, after.threads_started) / seconds))};
  const std::size_t optional_sections = (after.schedulers.empty() ? 0 : 1) + (after.components.empty() ? 0 : 1);
  const std::size_t all_rows =
      std::max<std::size_t>(most_lines - std::min(most_lines, kLinesAroundRows + (2 * optional_sections)), 5);
  const std::size_t for_schedulers = std::min(after.schedulers.size(), all_rows / 4);
  const std::size_t for_components = std::min(after.components.size(), all_rows / 3);
  const std::size_t room = all_rows - for_schedulers - for_components;
  const std::size_t for_executors = room - std::min(after.carriers.size(), room / 2);
  add_section(lines,
              fmt::format(kExecutorRow, "THREADS", "ACTIVE", "QUEUED", "IN/s", "DONE/s", "FAIL/s", "REJ/s", "WAIT",
                          "RUN", "EXECUTOR"),
              executor_rows(before, after, seconds), for_executors);
  add_section(lines, "  COMPONENT", component_rows(before, after, seconds), for_components);
  add_section(lines,
              fmt::format(kSchedulerRow, "DELAY p50", "DELAY p99", "CARRIERS", "SPARES", "READY", "CALLS", "WAITING",
                          "SCHEDULER"),
              scheduler_rows(before, after), for_schedulers);
  add_section(lines, fmt::format(kCarrierRow, "STATE", "CPU", "READY", "CARRIER"), carrier_rows(before, after, seconds),
              room - std::min(after.executors.size(), for_executors));
  return lines;
}

}  // namespace bobbin::tool
