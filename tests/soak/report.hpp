#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "soak/footprint.hpp"

namespace bobbin::soak {

/// An operation that takes this long counts as hung. A job counts as lost after half of it.
inline constinit std::chrono::seconds hang_timeout{30};

/// Whether the warm-up is over, so that growth counts.
inline constinit std::atomic<bool> has_baseline{false};

inline constinit std::atomic<std::uint64_t> operations_done{0};
inline constinit std::atomic<std::uint64_t> jobs_ended{0};

enum class Violation : std::uint8_t { kLostJob, kHang, kWrongOutcome };

/// Prints the violation, a thread dump and the report, and ends the process with a failure.
[[noreturn]] void give_up(Violation violation, const char* scenario, const char* detail) noexcept;

/// Catches a hang of the main thread: SIGALRM ends the process unless this is called again within two minutes.
void renew_alarm() noexcept;

/// From now on, a crash or the alarm prints the stack of its thread.
void print_stack_at_crash();

/// For a run that has had no violation. Returns whether it has passed.
[[nodiscard]] bool print_report(const Footprint& growth);

}  // namespace bobbin::soak
