#include "rehearsal/rehearse.hpp"

#include <unistd.h>

#include <cstdio>

#include <fmt/format.h>

#include "exit_status.hpp"
#include "rehearsal/formats.hpp"
#include "rehearsal/progress_bar.hpp"
#include "whole_file.hpp"

namespace bobbin::tool {
namespace {

Recording replay_in_view(const Profile& profile, const Demand& demand, const Plan& plan, bool shows_progress) {
  Progress progress;
  std::optional<ProgressBar> bar;
  if (shows_progress) bar.emplace(progress, profile.requests.size(), demand.end / plan.speed);
  return replay(profile, demand, plan, progress);
}

}  // namespace

int run_rehearse(const RehearseOptions& options) {
  const ProfileFormat format = make_profile_format(options);
  const std::optional<Plan> plan = options.dry_run ? std::nullopt : std::optional(make_plan(options));
  if (options.html) check_output_path(*options.html, options.profile);

  const Profile profile = read_profile(options.profile, format);
  const Demand demand = measure_demand(profile, plan ? plan->downstream : Downstream{});
  if (!plan) {
    fmt::print("{}", options.json ? profile_as_json(profile, demand) : profile_as_text(profile, demand));
    return kExitSuccess;
  }

  check_limits(demand, *plan);
  const Recording recording =
      replay_in_view(profile, demand, *plan, !options.no_progress && isatty(STDERR_FILENO) != 0);
  const Report report = make_report(profile, demand, *plan, recording);
  fmt::print("{}", options.json ? report_as_json(report) : report_as_text(report));
  if (options.html) {
    std::fflush(stdout);
    write_whole_file(*options.html, report_as_html(report));
  }
  return report.passes() ? kExitSuccess : kExitCheckFailed;
}

}  // namespace bobbin::tool
