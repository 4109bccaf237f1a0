#pragma once

#include <chrono>
#include <cstddef>
#include <thread>

#include "rehearsal/replay.hpp"

namespace bobbin::tool {

/// Draws a line on standard error while it lives, and then erases it. It has a thread of its own, so that a terminal
/// that is slow or stopped delays no arrival.
class ProgressBar {
 public:
  /// `expected` is the real time that the replay takes if no request waits.
  ProgressBar(const Progress& progress, std::size_t requests, std::chrono::duration<double> expected);

 private:
  std::jthread painter_;
};

}  // namespace bobbin::tool
