#include <nlohmann/json.hpp>

#include "rehearsal/formats.hpp"

namespace bobbin::tool {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

Json in_milliseconds(Nanoseconds length) { return std::chrono::duration<double, std::milli>(length).count(); }
Json in_milliseconds(const std::optional<Nanoseconds>& length) { return length ? in_milliseconds(*length) : Json(); }
Json null_if_unbounded(std::size_t count) { return count == kUnbounded ? Json() : Json(count); }

Json json_of(const std::optional<Percentiles>& lengths) {
  if (!lengths) return nullptr;
  return {{"p50", in_milliseconds(lengths->p50)},
          {"p90", in_milliseconds(lengths->p90)},
          {"p99", in_milliseconds(lengths->p99)},
          {"max", in_milliseconds(lengths->max)}};
}

Json json_of(const Tally& interval) {
  return {{"begin_s", in_seconds(interval.begin)},
          {"length_s", in_seconds(interval.length)},
          {"arrived", interval.arrived},
          {"completed", interval.completed},
          {"rejected", interval.rejected},
          {"failed", interval.failed},
          {"unfinished", interval.unfinished},
          {"ran_on_caller", interval.ran_on_caller},
          {"throughput_per_s", interval.per_second(interval.completions)},
          {"latency_ms", json_of(interval.latency)},
          {"wait_ms", json_of(interval.wait)},
          {"peak_queued", interval.peak.queued},
          {"peak_threads", interval.peak.threads},
          {"peak_active", interval.peak.active}};
}

Json json_of(const ExecutorPlan& executor) {
  return {{"kind", kExecutorNames[static_cast<int>(executor.kind)]},
          {"name", executor.name},
          {"core_threads", executor.core_threads},
          {"max_threads", null_if_unbounded(executor.max_threads)},
          {"queue_capacity", null_if_unbounded(executor.queue_capacity)},
          {"policy", kPolicyNames[static_cast<int>(executor.policy)]},
          {"description", executor.describe()}};
}

Json json_of(const std::optional<Outage>& outage) {
  if (!outage) return nullptr;
  return {{"begin_s", in_seconds(outage->begin)},
          {"end_s", in_seconds(outage->end)},
          {"mode", outage->mode == OutageMode::kHang ? "hang" : "fail"}};
}

Json json_of(const std::vector<LeftOut>& left_out) {
  Json list = Json::array();
  for (const auto& [rows, reason] : left_out) list.push_back({{"rows", rows}, {"reason", reason}});
  return list;
}

Json start_document(const Profile& profile, const Demand& demand) {
  return {{"version", kJsonVersion},
          {"profile",
           {{"path", profile.path},
            {"format", profile.format.empty() ? Json() : Json(profile.format)},
            {"time_column", profile.time_column},
            {"duration_column", profile.duration_column},
            {"end_column", profile.end_column},
            {"left_out", json_of(profile.left_out)},
            {"spread_times", profile.has_spread_times},
            {"requests", profile.requests.size()},
            {"length_s", in_seconds(demand.last_arrival)},
            {"busiest_second", demand.busiest_second},
            {"mean_service_ms", demand.mean_service.count() * 1000},
            {"mean_in_progress", demand.mean_in_progress},
            {"peak_in_progress", demand.peak_in_progress}}}};
}

std::string write_out(const Json& document) {
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string profile_as_json(const Profile& profile, const Demand& demand) {
  return write_out(start_document(profile, demand));
}

std::string report_as_json(const Report& report) {
  Json document = start_document(report.profile, report.demand);
  document["executor"] = json_of(report.plan.executor);
  document["outage"] = json_of(report.plan.downstream.outage);
  document["timeout_ms"] = in_milliseconds(report.plan.downstream.timeout);
  document["replay"] = {{"speed", report.plan.speed},
                        {"p99_lateness_ms", in_milliseconds(report.p99_lateness)},
                        {"stretch", report.stretch}};
  document["verdict"] = report.passes() ? "pass" : "fail";
  for (const Check& check : report.checks)
    document["checks"][check.name] = {{"passes", check.passes}, {"finding", check.finding}};
  document["notes"] = report.notes;
  document["total"] = json_of(report.total);
  for (const Tally& interval : report.timeline) document["timeline"].push_back(json_of(interval));
  return write_out(document);
}

}  // namespace bobbin::tool
