#pragma once

#include <sys/types.h>

#include <cstdint>

#include <bobbin/trace/events.hpp>

#include "base/settings.hpp"

namespace bobbin::detail {

/// A thread that has held its carrier for the threshold.
struct Stall {
  Event event;
  pid_t kernel_id = 0;      // of the platform thread that runs it
  std::uint64_t beats = 0;  // of its carrier, which stand still while the stall lasts
};

/// Any thread may ask.
[[nodiscard]] bool still_lasts(const Stall& stall);

/// Has another thread read its stack, record it, print it and tell Audience::kByKind. src/wiring.cpp defines it.
void report_stall(Stall stall, TracePinned tracing);

}  // namespace bobbin::detail
