#include "monitor/doctor.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/clock.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "exit_status.hpp"
#include "monitor/ask_reading.hpp"
#include "monitor/findings.hpp"
#include "monitor/monitor_lease.hpp"
#include "process/control_client.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

constexpr int kGapsBetweenReadings = 40;
constexpr std::size_t kReportWidth = 100;

void check_ignored(const std::vector<std::string_view>& names) {
  for (const std::string_view name : names) {
    if (std::ranges::find(kFindingKindNames, name) != std::end(kFindingKindNames)) continue;
    throw std::invalid_argument(fmt::format("--ignore has {}, but the findings are: {}", detail::in_quotes(name),
                                            fmt::join(kFindingKindNames, ", ")));
  }
}

// Each gap starts at the previous reading, so a delay lengthens the run and does not bunch the readings together.
Measurements measure(pid_t process, Nanoseconds duration) {
  MonitorLease lease(process, {.events = "", .profile = detail::ProfileKind::kLocks});
  static_cast<void>(ask(process, "observe"));
  Measurements measurements{.readings = {ask_reading(process)}};
  bool is_uninterrupted = true;
  for (int gap = 0; is_uninterrupted && gap < kGapsBetweenReadings; ++gap) {
    is_uninterrupted = lease.wait_until(detail::real_now() + duration / kGapsBetweenReadings);
    measurements.readings.push_back(ask_reading(process));
  }
  measurements.lock_waits = ask_profile(process, lease.holder());
  measurements.observations = ask_observations(process);
  if (!is_uninterrupted) throw std::runtime_error("interrupted, so there is no verdict");
  return measurements;
}

std::uint64_t most_spares(const Measurements& measurements) {
  std::uint64_t most = 0;
  for (const detail::Reading& reading : measurements.readings) {
    std::uint64_t spares = 0;
    for (const detail::SchedulerReading& scheduler : reading.schedulers) spares += scheduler.spares;
    most = std::max(most, spares);
  }
  return most;
}

void print_paragraph(std::string_view heading, std::string_view text) {
  std::string line = fmt::format("  {:<9}", heading);
  const std::size_t indent = line.size();
  for (const std::string_view word : detail::split(text, " ")) {
    if (line.size() > indent && line.size() + word.size() >= kReportWidth) {
      fmt::print("{}\n", std::exchange(line, std::string(indent, ' ')));
    }
    line.append(" ").append(word);
  }
  fmt::print("{}\n", line);
}

void print_frames(const std::vector<std::string>& stack) {
  for (const std::string& frame : stack) fmt::print("{:14}at {}\n", "", frame);
}

void print_finding(const Finding& finding) {
  fmt::print("\n{}: {}\n", name_of(finding.kind), finding.subject);
  print_paragraph("Evidence:", finding.evidence);
  print_frames(finding.stack);
  if (!finding.holder.empty()) print_paragraph("Holder:", finding.holder);
  print_frames(finding.holder_stack);
  print_paragraph("Cure:", finding.fix);
}

}  // namespace

int run_doctor(const DoctorOptions& options) {
  const std::vector<std::string_view> unwanted = detail::split(options.ignored, ", ");
  check_ignored(unwanted);
  const Measurements measurements = measure(options.process, parse_positive_length("--duration", options.duration));
  // A queue for a lock, a carrier or a resource is often why an executor's tasks are slow, so those come first.
  std::vector<Finding> findings = check_contention(measurements);
  std::ranges::move(check_executors(measurements), std::back_inserter(findings));
  std::ranges::move(check_threads(measurements), std::back_inserter(findings));
  const std::size_t ignored = std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::find(unwanted, name_of(finding.kind)) != unwanted.end();
  });
  fmt::print("Watched process {} for {}: {}{}.\n", options.process,
             format_seconds(measurements.readings.back().time - measurements.readings.front().time),
             findings.empty() ? "no findings" : format_count(findings.size(), "finding"),
             ignored != 0 ? fmt::format(", and {} ignored", ignored) : "");
  if (const std::uint64_t spares = most_spares(measurements)) {
    fmt::print("Up to {} stood in for carriers that were blocked or busy.\n", format_count(spares, "spare"));
  }
  for (const Finding& finding : findings) print_finding(finding);
  return findings.empty() ? kExitSuccess : kExitCheckFailed;
}

}  // namespace bobbin::tool
