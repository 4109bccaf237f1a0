#include "rehearsal/progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

#include <fmt/format.h>

#include "base/terminal.hpp"

namespace bobbin::tool {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

void paint(const Progress& progress, std::size_t requests, std::chrono::duration<double> left) {
  constexpr std::size_t kBarWidth = 20;
  const std::size_t settled = progress.settled;
  std::string line = fmt::format(
      "[{:<{}}] {:3}%  {}, {} queued, {} rejected", std::string(settled * kBarWidth / requests, '#'), kBarWidth,
      settled * 100 / requests,
      left.count() > 0 ? format_length(std::chrono::ceil<std::chrono::seconds>(left)) + " left" : "draining",
      format_count(progress.queued), format_count(progress.rejected));
  // A line that wrapped could not be erased.
  if (winsize window{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    line = line.substr(0, window.ws_col - 1U);
  }
  detail::write_to_stderr({kEraseLine, line});
}

}  // namespace

ProgressBar::ProgressBar(const Progress& progress, std::size_t requests, std::chrono::duration<double> expected)
    : painter_([&progress, requests, expected](const std::stop_token& stop) {
        const auto start = std::chrono::steady_clock::now();
        do {
          paint(progress, requests, expected - (std::chrono::steady_clock::now() - start));
          std::this_thread::sleep_for(std::chrono::milliseconds(100));
        } while (!stop.stop_requested());
        detail::write_to_stderr({kEraseLine});
      }) {}

}  // namespace bobbin::tool
