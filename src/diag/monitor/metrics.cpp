#include <algorithm>
#include <span>
#include <type_traits>

#include <fmt/format.h>

#include <bobbin/diag/metrics.hpp>

#include "base/fork_guard.hpp"
#include "context/context_kind.hpp"
#include "diag/monitor/executor_sums.hpp"
#include "diag/monitor/inventory.hpp"
#include "diag/monitor/metrics_page.hpp"
#include "trace/recorder.hpp"

namespace bobbin {
namespace detail {
namespace {

void add_executor_metrics(MetricsPage& page, const std::map<std::string, ExecutorSum>& sums) {
  const auto add_each = [&](const char* name, const char* help, const auto& value_of) {
    std::map<std::string, std::invoke_result_t<decltype(value_of), ExecutorSum>> series;
    for (const auto& [label, sum] : sums) series[label] = value_of(sum);
    page.add(name, help, "executor", series);
  };
  const auto add = [&](const char* name, const char* help, auto ExecutorStats::* field) {
    add_each(name, help, [&](const ExecutorSum& sum) { return static_cast<double>(sum.stats.*field); });
  };
  const auto add_limit = [&](const char* name, const char* help, double ExecutorSum::* field) {
    add_each(name, help, [&](const ExecutorSum& sum) { return sum.*field; });
  };
  const auto add_times = [&](const char* name, const char* help, Histogram ExecutorStats::* field) {
    add_each(name, help, [&](const ExecutorSum& sum) { return sum.stats.*field; });
  };
  add("bobbin_executor_threads", "Threads that work for the executor.", &ExecutorStats::threads);
  add("bobbin_executor_active_threads", "Threads that have a task.", &ExecutorStats::active);
  add("bobbin_executor_largest_threads", "The most threads that it has had.", &ExecutorStats::largest_threads);
  add_limit("bobbin_executor_max_threads", "The most threads that it may have.", &ExecutorSum::max_size);
  add("bobbin_executor_queued_tasks", "Tasks that wait for a thread or for their time.", &ExecutorStats::queued);
  add_limit("bobbin_executor_queue_capacity", "The most tasks that may wait.", &ExecutorSum::queue_capacity);
  add("bobbin_executor_submitted_total", "Tasks accepted.", &ExecutorStats::submitted);
  add("bobbin_executor_completed_total", "Tasks finished with, however they ended.", &ExecutorStats::completed);
  add("bobbin_executor_failed_total", "Tasks that threw.", &ExecutorStats::failed);
  add("bobbin_executor_cancelled_total", "Tasks cancelled or drained.", &ExecutorStats::cancelled);
  add("bobbin_executor_rejected_total", "Tasks refused, evicted or shed.", &ExecutorStats::rejected);
  add_times("bobbin_executor_queue_time_seconds", "How long tasks waited for a thread.", &ExecutorStats::queue_time);
  add_times("bobbin_executor_run_time_seconds", "How long tasks ran.", &ExecutorStats::run_time);
}

void add_scheduler_metrics(MetricsPage& page, const std::vector<SchedulerReport>& schedulers) {
  const auto add = [&](const char* name, const char* help, auto SchedulerStats::* field) {
    std::map<std::string, double> series;
    for (const SchedulerReport& one : schedulers) series[one.options.name] += static_cast<double>(one.stats.*field);
    page.add(name, help, "scheduler", series);
  };
  add("bobbin_scheduler_carriers", "Carriers, spares included.", &SchedulerStats::carriers);
  add("bobbin_scheduler_spare_carriers", "Carriers that stand in for stuck ones.", &SchedulerStats::spares);
  add("bobbin_scheduler_stuck_carriers", "Carriers held by one thread for 20 ms.", &SchedulerStats::stuck_carriers);
  add("bobbin_scheduler_stalls_total", "Times that a carrier has been stuck.", &SchedulerStats::stalls);
  add("bobbin_scheduler_blocking_calls", "Threads in a call that holds a carrier.", &SchedulerStats::blocking_calls);
  add("bobbin_scheduler_waiting_calls", "Threads that wait for a place to make such a call.",
      &SchedulerStats::waiting_calls);
  add("bobbin_scheduler_threads", "Virtual threads that have not ended.", &SchedulerStats::threads);
  add("bobbin_scheduler_threads_started_total", "Virtual threads started.", &SchedulerStats::threads_started);
  std::map<std::string, Histogram> delays;
  for (const SchedulerReport& one : schedulers) delays[one.options.name] += one.stats.scheduling_delay;
  page.add("bobbin_scheduler_scheduling_delay_seconds", "How long threads that were ready waited for a carrier.",
           "scheduler", delays);
  std::map<std::string, double> contexts;
  if (const ContextChoice* choice = context_choice()) contexts[name_of(choice->kind)] = 1;
  page.add("bobbin_context_info", "What virtual threads run on: switched, or pthread for the fallback.", "kind",
           contexts);
}

// The format needs each family's series together. `components` is already grouped by kind.
void add_component_metrics(MetricsPage& page, const std::vector<ComponentReport>& components) {
  for (auto first = components.begin(), last = first; first != components.end(); first = last) {
    last = std::find_if(first, components.end(),
                        [&](const ComponentReport& other) { return other.kind.prefix != first->kind.prefix; });
    for (std::size_t index = 0; index < first->metrics.size(); ++index) {
      std::map<std::string, double> numbers;
      std::map<std::string, Histogram> histograms;
      for (const ComponentReport& component : std::span(first, last)) {
        const Metric& metric = component.metrics[index];
        if (metric.histogram.empty()) numbers[component.name] = metric.value;
        for (const Histogram& lengths : metric.histogram) histograms[component.name] = lengths;
      }
      const std::string name = fmt::format("bobbin_{}_{}", first->kind.prefix, first->metrics[index].name);
      page.add(name, first->metrics[index].help, "name", numbers);
      page.add(name, first->metrics[index].help, "name", histograms);
    }
  }
}

void add_event_metrics(MetricsPage& page) {
  const auto counts = count_recorded_events();
  std::map<std::string, double> series;
  for (std::size_t kind = 0; kind < kEventKinds; ++kind) {
    if (!contains(kDefaultEvents, static_cast<EventKind>(kind))) continue;
    series[std::string(kEventNames[kind])] = static_cast<double>(counts[kind]);
  }
  page.add("bobbin_events_total", "Events of the kinds that are always recorded.", "event", series);
}

}  // namespace
}  // namespace detail

std::string metrics_text() {
  detail::throw_if_forked_child();
  detail::MetricsPage page;
  detail::add_executor_metrics(page, detail::sum_executors());
  detail::add_scheduler_metrics(page, detail::list_schedulers());
  detail::add_component_metrics(page, detail::list_components());
  detail::add_event_metrics(page);
  return page.text();
}

}  // namespace bobbin
