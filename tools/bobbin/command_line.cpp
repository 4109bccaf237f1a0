// The only file that includes CLI11, which is slow to compile. A subcommand is a plain struct of options and a function
// that takes it, returns an exit status and throws to report an error.

#include "command_line.hpp"

#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <CLI/CLI.hpp>

#include <bobbin/base/version.hpp>

#include "exit_status.hpp"
#include "monitor/doctor.hpp"
#include "monitor/record.hpp"
#include "monitor/top.hpp"
#include "printable.hpp"
#include "process/dump.hpp"
#include "process/ps.hpp"
#include "profile/profile.hpp"
#include "rehearsal/rehearse.hpp"
#include "size.hpp"

namespace bobbin::tool {
namespace {

/// The subcommand that the user named, with its options.
using Chosen = std::function<int()>;

/// Makes `command` choose `run`, and returns the options that it will get, for the flags to fill.
template <class Options>
Options& runs(CLI::App& command, int (*run)(const Options&), Chosen& chosen) {
  auto options = std::make_shared<Options>();
  command.callback([&chosen, run, options] { chosen = [run, options] { return run(*options); }; });
  return *options;
}

// Subcommands for a running process.

void add_ps(CLI::App& app, Chosen& chosen) {
  runs(*app.add_subcommand("ps", "List the processes that use bobbin"), run_ps, chosen);
}

void add_dump(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("dump", "Show every thread of a process, and its deadlocks");
  DumpOptions& options = runs(command, run_dump, chosen);
  command.add_option("PID", options.process, "The process")->required();
  command.add_option("--format", options.format, "text by default")->check(CLI::IsMember({"text", "json"}));
  command.add_option("--output", options.output, "Write to a new file")->type_name("FILE");
  command.add_flag("--overwrite", options.overwrite, "Replace that file if it exists");
}

void add_record(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("record", "Save the recent events of a process, for Perfetto");
  RecordOptions& options = runs(command, run_record, chosen);
  command.add_option("PID", options.process, "The process")->required();
  command.add_option("--duration", options.duration, "How long to go on recording first (default: 5s)")
      ->type_name("TIME");
  command
      .add_option("--events", options.events, "Also record any of threads, tasks, waits and spans, with commas between")
      ->type_name("LIST");
  command.add_option("--threshold", options.threshold, "Record the waits that last this long (default: 10ms)")
      ->type_name("TIME");
  command.add_option("--output", options.output, "A new file (default: bobbin-PID.json)")->type_name("FILE");
  command.add_flag("--overwrite", options.overwrite, "Replace that file if it exists");
}

void add_profile(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("profile", "Show where the threads of a process spend their time");
  ProfilerOptions& options = runs(command, run_profile, chosen);
  command.add_option("PID", options.process, "The process")->required();
  command.add_option("--kind", options.kind, "cpu (default), wait, or wall for both")->type_name("KIND");
  command.add_option("--duration", options.duration, "How long to sample (default: 5s)")->type_name("TIME");
  command
      .add_option("--output", options.output,
                  "A new file: NAME.html for a flame graph, or NAME.pb.gz for pprof (default: print the top ten)")
      ->type_name("FILE");
  command.add_flag("--overwrite", options.overwrite, "Replace that file if it exists");
}

void add_top(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("top", "Show a live table of the executors and carriers of a process");
  TopOptions& options = runs(command, run_top, chosen);
  command.add_option("PID", options.process, "The process")->required();
  command.add_option("--interval", options.interval, "From one table to the next (default: 1s)")->type_name("TIME");
  command.add_option("--count", options.count, "End after this many tables")->type_name("N");
}

void add_doctor(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("doctor", "Watch a process, and say what is wrong with it");
  command.footer("The exit status is 0 for no findings, 1 for any and 2 for an error.");
  DoctorOptions& options = runs(command, run_doctor, chosen);
  command.add_option("PID", options.process, "The process")->required();
  command.add_option("--duration", options.duration, "How long to watch (default: 3s)")->type_name("TIME");
  command.add_option("--ignore", options.ignored, "Findings to leave out, with commas between")->type_name("LIST");
}

// Subcommands for before a release.

/// Declares flags under one heading of the help. Their values stay text, for the subcommand to parse.
struct FlagGroup {
  CLI::App& command;
  std::string heading;

  void add(const char* flag, const char* placeholder, std::optional<std::string>& value, const char* help) const {
    const auto store = [&value](const CLI::results_t& typed) {
      value = typed.back();
      return true;
    };
    command.add_option(flag, CLI::callback_t(store), help)->type_name(placeholder)->group(heading);
  }
};

void add_size(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("size", "Work out how many workers a load needs");
  SizeOptions& options = runs(command, run_size, chosen);
  const FlagGroup law{command, "Any two give the third"};
  law.add("--rate", "RATE", options.rate, "Requests a second, or such as 24000/min");
  law.add("--latency", "TIME", options.latency, "How long a request holds a worker on average, such as 500ms");
  law.add("--workers", "N", options.workers, "Requests in progress at once");
  const FlagGroup cores{command, "Threads that keep the cores busy"};
  cores.add("--cores", "N", options.cores, "By default, those that this process may use");
  cores.add("--wait", "SHARE", options.wait, "How much of its time a task waits, such as 90%");
}

void add_rehearse(CLI::App& app, Chosen& chosen) {
  CLI::App& command = *app.add_subcommand("rehearse", "Replay recorded traffic against an executor");
  command.footer("The exit status is 0 for a pass, 1 for a fail and 2 for an error.");
  RehearseOptions& options = runs(command, run_rehearse, chosen);
  command.add_option("PROFILE", options.profile, "A load tool's results, or any CSV of times and durations")
      ->required();

  const FlagGroup executor{command, "The executor"};
  executor.add("--executor", "KIND", options.executor, "pool (default), cached or virtual");
  executor.add("--threads,--workers", "N", options.threads, "A pool's core size");
  executor.add("--max-threads", "N", options.max_threads, "A pool's maximum size");
  executor.add("--max-concurrency", "N", options.max_concurrency, "The most virtual threads at once");
  executor.add("--queue", "N", options.queue, "The queue's capacity (default: unbounded)");
  command.add_flag("--grow-first", options.grow_first, "Grow the pool before queueing")->group(executor.heading);
  executor.add("--keep-alive", "TIME", options.keep_alive, "How long a thread beyond the core idles (default: 60s)");
  executor.add("--max-queue-delay", "TIME", options.max_queue_delay, "Reject a request that has queued for longer");
  executor.add("--policy", "POLICY", options.policy, "abort (default), caller-runs, discard, discard-oldest or block");
  executor.add("--block-timeout", "TIME", options.block_timeout, "How long block waits (default: for ever)");
  executor.add("--callers", "N", options.callers, "Threads that submit, for block and caller-runs (default: 1)");
  executor.add("--name", "NAME", options.name, "What the report calls it");

  const FlagGroup replay{command, "The replay"};
  replay.add("--speed", "FACTOR", options.speed, "How much faster than real time (default: 1)");
  replay.add("--outage-at", "TIME", options.outage_at, "When the downstream goes away, from the first arrival");
  replay.add("--outage-for", "TIME", options.outage_for, "How long it stays away");
  replay.add("--outage-mode", "MODE", options.outage_mode, "Whether calls hang (default) or fail meanwhile");
  replay.add("--timeout", "TIME", options.timeout, "A call to the downstream fails after this long");
  replay.add("--drain", "TIME", options.drain, "How long to wait for a backlog at the end");

  const FlagGroup result{command, "The verdict"};
  result.add("--max-p99", "TIME", options.max_p99, "For the 99th percentile of latency");
  result.add("--max-wait", "TIME", options.max_wait, "For that of the wait for a thread (1s if neither is given)");
  result.add("--max-rejected", "SHARE", options.max_rejected, "Such as 0.1% (default: 0)");
  result.add("--max-failed", "SHARE", options.max_failed, "For calls that fail or time out (default: 0)");

  const FlagGroup profile{command, "The profile"};
  profile.add("--time-column", "COLUMN", options.time_column, "The name or number of the arrival times");
  profile.add("--duration-column", "COLUMN", options.duration_column, "The name or number of the service times");
  profile.add("--end-column", "COLUMN", options.end_column, "That of the end times, in place of either");
  profile.add("--time-unit", "UNIT", options.time_unit, "ns, us, ms, s, min or h");
  profile.add("--duration-unit", "UNIT", options.duration_unit, "The same, for durations");
  profile.add("--decimal-mark", "MARK", options.decimal_mark, "point or comma, to read 1,234");
  profile.add("--date-order", "ORDER", options.date_order, "dmy or mdy, to read 01/02/2024");

  const FlagGroup output{command, "The output"};
  output.add("--html", "FILE", options.html, "Also write a page of plots");
  command.add_flag("--json", options.json, "Print JSON in place of text")->group(output.heading);
  command.add_flag("--no-progress", options.no_progress, "Draw no progress bar")->group(output.heading);
  command.add_flag("--dry-run", options.dry_run, "Only read and describe the profile")
      ->group(output.heading)
      ->excludes("--html");
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  Chosen chosen;
  CLI::App app("Looks inside programs that use bobbin, and sizes and rehearses their executors.", "bobbin");
  app.set_version_flag("--version", "bobbin " BOBBIN_VERSION_STRING);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "bobbin: " + printable(error.what()) + "\nRun with --help for more information.\n";
  });

  // A running process.
  add_ps(app, chosen);
  add_dump(app, chosen);
  add_record(app, chosen);
  add_profile(app, chosen);
  add_top(app, chosen);
  add_doctor(app, chosen);

  // Before a release.
  add_size(app, chosen);
  add_rehearse(app, chosen);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitSuccess : kExitError;
  }
  if (chosen) return chosen();
  std::fputs(app.help().c_str(), stderr);
  return kExitError;
}

}  // namespace bobbin::tool
