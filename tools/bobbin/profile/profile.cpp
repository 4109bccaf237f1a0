#include "profile/profile.hpp"

#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/system_files.hpp"
#include "base/terminal.hpp"
#include "exit_status.hpp"
#include "monitor/ask_reading.hpp"
#include "monitor/monitor_lease.hpp"
#include "profile/formats.hpp"
#include "quantities.hpp"
#include "whole_file.hpp"

namespace bobbin::tool {
namespace {

constexpr std::chrono::hours kLongestProfile{1};

using ProfileFormat = std::string (*)(pid_t, const detail::ProfileData&);

ProfileFormat format_for(const std::string& output) {
  const std::string name = lower_case(output);
  if (name.empty()) return as_top_ten;
  if (name.ends_with(".pb.gz")) return as_pprof;
  if (name.ends_with(".html") || name.ends_with(".htm")) return as_flame_graph;
  throw std::invalid_argument(
      fmt::format("--output is {}, but has to end in .pb.gz, for pprof, or in .html, for a flame graph",
                  detail::in_quotes(output)));
}

detail::ProfileKind parse_kind(std::string_view text) {
  const std::optional<detail::ProfileKind> kind = detail::find_profile_kind(text);
  if (kind && kind != detail::ProfileKind::kLocks) return *kind;
  throw std::invalid_argument(fmt::format("--kind is {}, but takes cpu, wall or wait", detail::in_quotes(text)));
}

}  // namespace

int run_profile(const ProfilerOptions& options) {
  const detail::ProfileKind kind = parse_kind(options.kind);
  const Nanoseconds duration = parse_positive_length("--duration", options.duration);
  if (duration > kLongestProfile) {
    throw std::invalid_argument(
        fmt::format("--duration is {}, but can be at most an hour", detail::in_quotes(options.duration)));
  }
  const ProfileFormat format = format_for(options.output);
  if (!options.output.empty()) check_new_output_path(options.output, options.overwrite);

  MonitorLease lease(options.process, {.profile = kind});
  fmt::print(stderr, "Profiling process {} for {}. Ctrl-C ends it early.\n", options.process, format_length(duration));
  static_cast<void>(lease.wait_until(detail::real_now() + duration));
  const detail::ProfileData data = ask_profile(options.process, lease.holder());
  if (options.output.empty()) {
    detail::write_all(STDOUT_FILENO, format(options.process, data), "cannot write the output");
  } else {
    write_whole_file(options.output, format(options.process, data));
    fmt::print(stderr, "{}\nWrote it to {}.\n", summary_of(options.process, data), detail::in_quotes(options.output));
  }
  return kExitSuccess;
}

}  // namespace bobbin::tool
