#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>

#include <bobbin/trace/events.hpp>

#include "base/settings.hpp"

namespace bobbin::detail {

/// What makes a running thread show its stack. It is ignored by default, and debuggers pass it on in silence.
inline constexpr int kSampleSignal = SIGURG;

/// A thread that has held its carrier for the threshold.
struct Stall {
  Event event;
  pid_t kernel_id = 0;     // of the carrier
  std::uint64_t turn = 0;  // the carrier's count of turns, which stands still while the stall lasts
};

/// Any thread may ask.
[[nodiscard]] bool still_lasts(const Stall& stall);

/// Prints its stack, records it and tells Audience::kByKind, while the watchdog goes on. src/wiring.cpp defines it.
void report_stall(Stall stall, TracePinned tracing);

}  // namespace bobbin::detail
