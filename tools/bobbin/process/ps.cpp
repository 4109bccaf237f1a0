#include "process/ps.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/system_files.hpp"
#include "base/text.hpp"
#include "exit_status.hpp"
#include "printable.hpp"
#include "process/control_client.hpp"
#include "process/target.hpp"

namespace bobbin::tool {
namespace {

constexpr std::chrono::seconds kTimeoutPerProcess{5};
constexpr std::string_view kPsRow = "{:>8}  {:<8} {:>9} {:>8} {:>5} {:>9} {:>8}  {}\n";

std::vector<pid_t> all_processes() {
  std::vector<pid_t> processes;
  for (const std::string& name : detail::list_folder("/proc")) {
    if (const auto number = detail::parse_positive(name)) processes.push_back(static_cast<pid_t>(*number));
  }
  std::ranges::sort(processes);
  return processes;
}

std::string command_of(pid_t process) {
  std::string command = detail::read_system_file(fmt::format("/proc/{}/cmdline", process));
  std::ranges::replace(command, '\0', ' ');
  command.erase(command.find_last_not_of(' ') + 1);
  return printable(command);
}

void print_process(pid_t process) {
  std::string summary;
  std::string error_note;
  try {
    summary = printable(ask(process, "summary", kTimeoutPerProcess));
  } catch (const Unreachable&) {
    return;
  } catch (const std::runtime_error& error) {
    error_note = fmt::format(" ({})", printable(error.what()));
  }
  std::vector<std::string_view> cells = detail::split(summary, " ");
  cells.resize(6, "?");
  fmt::print(kPsRow, process, cells[0], cells[1], cells[2], cells[3], cells[4], cells[5],
             command_of(process) + error_note);
}

}  // namespace

int run_ps(const PsOptions& /*options*/) {
  fmt::print(kPsRow, "PID", "VERSION", "EXECUTORS", "CARRIERS", "STUCK", "VIRTUAL", "PLATFORM", "COMMAND");
  for (const pid_t process : all_processes()) print_process(process);
  return kExitSuccess;
}

}  // namespace bobbin::tool
