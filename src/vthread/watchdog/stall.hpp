#pragma once

#include <sys/types.h>

#include <cstdint>

#include <bobbin/trace/events.hpp>

#include "base/settings.hpp"

namespace bobbin::detail {

/// A thread that has held its carrier for the threshold.
struct Stall {
  Event event;
  pid_t kernel_id = 0;         // of the platform thread that runs it
  std::uint64_t switches = 0;  // its carrier's count, which does not change while the stall lasts
};

/// Thread-safe.
[[nodiscard]] bool still_lasts(const Stall& stall);

/// Has another thread capture the stack, record and print the stall, and notify its subscribers. In src/wiring.cpp.
void report_stall(Stall stall, TracePinned tracing);

}  // namespace bobbin::detail
