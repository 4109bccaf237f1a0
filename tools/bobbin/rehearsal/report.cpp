#include "rehearsal/report.hpp"

#include <fmt/format.h>

namespace bobbin::tool {
namespace {

Check make_check(const std::string& name, bool passes, const std::string& found, const std::string& limit) {
  return {name, passes, fmt::format("{}, {} the limit of {}", found, passes ? "within" : "over", limit)};
}

Check check_share(const std::string& name, std::size_t count, std::size_t of, double limit) {
  const double share = static_cast<double>(count) / static_cast<double>(of);
  // The margin keeps 7 of 100 within 7%, however the two were rounded.
  return make_check(name, share <= limit * (1 + 1e-12),
                    fmt::format("{} {} ({})", format_count(count), name, format_share(share)), format_share(limit));
}

Check check_p99(const std::string& name, const std::optional<Percentiles>& lengths, Nanoseconds limit) {
  if (!lengths) return {name, false, fmt::format("no p99 {}, since no request completed", name)};
  return make_check(name, lengths->p99 <= limit, fmt::format("p99 {} {}", name, format_length(lengths->p99)),
                    format_length(limit));
}

std::vector<Check> check_goals(const Tally& total, const Plan& plan) {
  const Goals& goals = plan.goals;
  std::vector<Check> checks{check_share("rejected", total.rejected, total.arrived, goals.rejected_share),
                            check_share("failed", total.failed, total.arrived, goals.failed_share)};
  if (goals.p99_latency) checks.push_back(check_p99("latency", total.latency, *goals.p99_latency));
  if (goals.p99_wait) checks.push_back(check_p99("wait", total.wait, *goals.p99_wait));
  if (total.unfinished > 0) {
    checks.push_back(
        {"unfinished", false,
         fmt::format("{} unfinished after a drain of {}", format_count(total.unfinished), format_length(plan.drain))});
  }
  return checks;
}

/// Sets the total length, which is more exact than the intervals, and how much the requests overslept.
void measure_ends(const Recording& recording, Report& report) {
  std::chrono::duration<double> planned{};
  std::chrono::duration<double> taken{};
  Nanoseconds last_end = std::max(report.demand.last_arrival, Nanoseconds(1));
  for (std::size_t index = 0; index < recording.outcomes.size(); ++index) {
    const Outcome& outcome = recording.outcomes[index];
    if (outcome.status != RequestStatus::kCompleted && outcome.status != RequestStatus::kFailed) continue;
    planned += report.plan.downstream.call(outcome.start, report.profile.requests[index].service).end - outcome.start;
    taken += outcome.end - outcome.start;
    last_end = std::max(last_end, outcome.end);
  }
  report.total.length =
      report.total.unfinished > 0 ? std::max(last_end, report.demand.end + report.plan.drain) : last_end;
  report.stretch = planned.count() > 0 ? std::max(0.0, (taken / planned) - 1) : 0;
}

std::vector<std::string> write_notes(const Report& report) {
  const ExecutorPlan& executor = report.plan.executor;
  const Demand& demand = report.demand;
  std::vector<std::string> notes;
  const bool never_grows = executor.kind == ExecutorKind::kPool && !executor.can_grow();
  const std::size_t reachable = never_grows ? std::max<std::size_t>(executor.core_threads, 1) : executor.max_threads;
  if (reachable < executor.max_threads) {
    notes.emplace_back(
        "A pool grows only when its queue is full, so --max-threads does nothing without --queue or --grow-first.");
  }
  if (!report.passes() && reachable < demand.peak_in_progress) {
    notes.push_back(fmt::format("This traffic keeps {} threads busy on average, and {} would leave no request waiting.",
                                format_number(demand.mean_in_progress), format_count(demand.peak_in_progress)));
  }
  const std::chrono::duration<double> noticeable =
      std::max<std::chrono::duration<double>>(demand.mean_service / 2, std::chrono::milliseconds(10));
  if (report.stretch > 0.05 || report.p99_lateness > noticeable) {
    notes.push_back(
        fmt::format("This machine fell behind: requests ran {} too long, and arrived up to {} late (p99). That skews "
                    "the figures; lower --speed.",
                    format_share(report.stretch), format_length(report.p99_lateness)));
  }
  if (demand.has_coarse_times) {
    notes.emplace_back("The profile's times are whole seconds, so each second's requests arrive at once.");
  }
  return notes;
}

}  // namespace

Report make_report(const Profile& profile, const Demand& demand, const Plan& plan, const Recording& recording) {
  constexpr std::size_t kTableRows = 20;
  Report report{.profile = profile,
                .demand = demand,
                .plan = plan,
                .total = tally(profile, recording, 1).front(),
                .timeline = tally(profile, recording, Gauges::kMostIntervals),
                .outline = tally(profile, recording, kTableRows),
                .p99_lateness = recording.lateness.percentile(99)};
  measure_ends(recording, report);
  report.checks = check_goals(report.total, plan);
  report.notes = write_notes(report);
  return report;
}

}  // namespace bobbin::tool
