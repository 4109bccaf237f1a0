#include "monitor/top.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/futex.hpp"
#include "base/system_files.hpp"
#include "exit_status.hpp"
#include "monitor/ask_reading.hpp"
#include "monitor/top_table.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

constexpr Nanoseconds kLongestFirstInterval = std::chrono::milliseconds(250);

// Nothing unless the output is a terminal.
std::optional<std::size_t> terminal_rows() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_row != 0 ? size.ws_row : 24;
}

// Each line is written over the last, which does not flicker. Wrapping is off only within the frame, so whatever ends
// the command leaves the terminal as it was.
std::string redrawn(const std::vector<std::string>& lines) {
  std::string frame = "\033[H\033[?7l";
  for (const std::string& line : lines) frame += "\033[K" + line + '\n';
  return frame + "\033[?7h\033[J";
}

std::string appended(const std::vector<std::string>& lines) {
  std::string frame;
  for (const std::string& line : lines) frame += line + '\n';
  return frame + '\n';
}

}  // namespace

int run_top(const TopOptions& options) {
  const Nanoseconds interval = parse_positive_length("--interval", options.interval);
  const std::size_t count = options.count.empty() ? kUnbounded : parse_count("--count", options.count, 1);
  detail::Reading before = ask_reading(options.process);
  for (std::size_t shown = 0; shown < count; ++shown) {
    const std::optional<std::size_t> rows = terminal_rows();
    detail::pause_platform_thread(shown == 0 && rows ? std::min(interval, kLongestFirstInterval) : interval);
    detail::Reading after = ask_reading(options.process);
    const auto lines = top_table(options.process, before, after, rows ? *rows - 1 : kUnbounded);
    detail::write_all(STDOUT_FILENO, rows ? redrawn(lines) : appended(lines), "cannot write the output");
    before = std::move(after);
  }
  return kExitSuccess;
}

}  // namespace bobbin::tool
