#include "rehearsal/wording.hpp"

#include <fmt/format.h>

namespace bobbin::tool {
namespace {

std::string describe_percentiles(const std::optional<Percentiles>& lengths) {
  if (!lengths) return "no request completed";
  return fmt::format("p50 {}, p90 {}, p99 {}, max {}", format_length(lengths->p50), format_length(lengths->p90),
                     format_length(lengths->p99), format_length(lengths->max));
}

std::string describe_columns(const Profile& profile) {
  if (profile.end_column.empty())
    return fmt::format("columns '{}' and '{}'", profile.time_column, profile.duration_column);
  if (profile.duration_column.empty()) return fmt::format("from '{}' to '{}'", profile.time_column, profile.end_column);
  return fmt::format("columns '{}' (the end) and '{}'", profile.end_column, profile.duration_column);
}

}  // namespace

std::vector<Fact> profile_facts(const Profile& profile, const Demand& demand) {
  std::vector<Fact> facts{{"Profile", fmt::format("{}, {}", profile.path, describe_columns(profile))}};
  if (!profile.format.empty()) facts.push_back({"Format", profile.format});
  if (!profile.left_out.empty()) facts.push_back({"Left out", describe(profile.left_out)});
  if (profile.has_spread_times) {
    facts.push_back(
        {"Times", "whole seconds, so each second's requests are spread evenly; shorter bursts do not show"});
  }
  facts.push_back(
      {"Traffic", fmt::format("{} in {}, {} in the busiest second, {} each on average",
                              format_count(profile.requests.size(), "request"), format_length(demand.last_arrival),
                              format_count(demand.busiest_second), format_length(demand.mean_service))});
  facts.push_back(
      {"Demand", fmt::format("{} in progress on average, {} at the peak", format_number(demand.mean_in_progress),
                             format_count(demand.peak_in_progress))});
  return facts;
}

std::vector<Fact> setup_facts(const Report& report) {
  const auto& [outage, timeout] = report.plan.downstream;
  std::vector<Fact> facts = profile_facts(report.profile, report.demand);
  facts.push_back({"Executor", report.plan.executor.describe()});
  if (outage) {
    facts.push_back(
        {"Outage", fmt::format("calls {} at {}, for {}", outage->mode == OutageMode::kHang ? "hang" : "fail",
                               format_length(outage->begin), format_length(outage->end - outage->begin))});
  }
  if (timeout) facts.push_back({"Timeout", "a call fails after " + format_length(*timeout)});
  facts.push_back({"Speed", format_number(report.plan.speed) + "x; all times are the profile's"});
  return facts;
}

std::vector<Fact> result_facts(const Report& report) {
  const Tally& total = report.total;
  std::string requests = fmt::format("{} completed, {} rejected, {} failed", format_count(total.completed),
                                     format_count(total.rejected), format_count(total.failed));
  if (total.unfinished > 0) requests += fmt::format(", {} unfinished", format_count(total.unfinished));
  if (total.ran_on_caller > 0) requests += fmt::format("; {} ran on a caller", format_count(total.ran_on_caller));
  return {{"Requests", requests},
          {"Throughput", fmt::format("{} requests/s over {}", format_number(total.per_second(total.completed)),
                                     format_length(total.length))},
          {"Latency", describe_percentiles(total.latency)},
          {"Wait", describe_percentiles(total.wait)},
          {"Peak",
           fmt::format("{} queued, {}", format_count(total.peak.queued), format_count(total.peak.threads, "thread"))}};
}

std::vector<TableRow> outline_table(const Report& report) {
  std::vector<TableRow> rows{{"from", "arrived/s", "done/s", "p50", "p99", "queued", "threads", "rejected", "failed"}};
  for (const Tally& interval : report.outline) {
    rows.push_back({format_length(interval.begin), format_number(interval.per_second(interval.arrived)),
                    format_number(interval.per_second(interval.completions)),
                    interval.latency ? format_length(interval.latency->p50) : "-",
                    interval.latency ? format_length(interval.latency->p99) : "-", format_count(interval.peak.queued),
                    format_count(interval.peak.threads), format_count(interval.rejected),
                    format_count(interval.failed)});
  }
  return rows;
}

}  // namespace bobbin::tool
