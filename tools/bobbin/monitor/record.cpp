#include "monitor/record.hpp"

#include <cstdio>
#include <stdexcept>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "exit_status.hpp"
#include "monitor/monitor_lease.hpp"
#include "process/control_client.hpp"
#include "quantities.hpp"
#include "trace/event_kinds.hpp"
#include "whole_file.hpp"

namespace bobbin::tool {
namespace {

// Each kind once, so that the request is short whatever was typed.
std::string names_in(detail::EventSet kinds) {
  std::string names;
  for (std::size_t kind = 0; kind < detail::kEventKinds; ++kind) {
    if (detail::contains(kinds, static_cast<EventKind>(kind))) names.append(detail::kEventNames[kind]).append(",");
  }
  return names;
}

// --threshold applies only to waits, so it turns them on.
std::string events_to_lease(const RecordOptions& options) {
  const detail::EventSet kinds = detail::parse_events("--events", options.events);
  if (options.threshold.empty()) return names_in(kinds);
  return fmt::format("{}>{}", names_in(kinds | detail::set_of(EventKind::kThreadWait)),
                     parse_length("--threshold", options.threshold).count());
}

}  // namespace

int run_record(const RecordOptions& options) {
  const Nanoseconds duration = parse_length("--duration", options.duration);
  const std::string events = events_to_lease(options);
  const std::string path = options.output.empty() ? fmt::format("bobbin-{}.json", options.process) : options.output;
  check_new_output_path(path, options.overwrite);

  MonitorLease lease(options.process, {.events = events});
  if (duration.count() != 0) {
    fmt::print(stderr, "Recording process {} for {}. Ctrl-C ends it early.\n", options.process,
               format_length(duration));
    static_cast<void>(lease.wait_until(detail::real_now() + duration));
  }
  const std::string reply = ask(options.process, "recording");
  const std::string_view head = std::string_view(reply).substr(0, reply.find('\n'));
  const std::vector<std::string_view> counts = detail::split(head, " ");
  if (counts.size() != 2 || head.size() == reply.size()) {
    throw std::runtime_error(fmt::format("process {} sent something that is not a recording", options.process));
  }
  write_whole_file(path, std::string_view(reply).substr(head.size() + 1));
  fmt::print(stderr, "Wrote {} to {}; {} overwritten.\n",
             format_count(detail::parse_positive(counts[0]).value_or(0), "event"), detail::in_quotes(path),
             format_count(detail::parse_positive(counts[1]).value_or(0)));
  return kExitSuccess;
}

}  // namespace bobbin::tool
