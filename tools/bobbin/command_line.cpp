// The only file that includes CLI11, which is slow to compile. A subcommand is a plain struct of options and a function
// that takes it, returns an exit status and throws to report an error.

#include "command_line.hpp"

#include <cstdio>
#include <functional>
#include <memory>
#include <string>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "exit_status.hpp"
#include "printable.hpp"
#include "process/dump.hpp"
#include "process/ps.hpp"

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

// Subcommands for before a release.

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  Chosen chosen;
  CLI::App app("Looks inside programs that use bobbin, and sizes and rehearses their executors.", "bobbin");
  app.set_version_flag("--version", "bobbin " BOBBIN_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "bobbin: " + printable(error.what()) + "\nRun with --help for more information.\n";
  });

  // A running process.
  add_ps(app, chosen);
  add_dump(app, chosen);

  // Before a release.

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
