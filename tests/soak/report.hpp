#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "soak/footprint.hpp"

namespace bobbin::soak {

/// How long an operation may take before it has hung. A job is lost after half of that.
inline constinit std::chrono::seconds patience{30};

/// Whether the warm-up is over, so that growth counts.
inline constinit std::atomic<bool> has_baseline{false};

inline constinit std::atomic<std::uint64_t> operations_done{0};
inline constinit std::atomic<std::uint64_t> jobs_ended{0};

enum class Finding : std::uint8_t { kLostJob, kHang, kWrongOutcome };

/// Prints the finding, a thread dump and the report, and ends the process with a failure.
[[noreturn]] void give_up(Finding finding, const char* scenario, const char* detail) noexcept;

/// Nobody watches the main thread, so SIGALRM ends the process unless that calls this again, or exits, in two minutes.
void renew_alarm() noexcept;

/// From now on, a crash or the alarm prints the stack of its thread.
void print_stack_at_crash();

/// For a run that has had no finding. Returns whether it has passed.
[[nodiscard]] bool print_report(const Footprint& growth);

}  // namespace bobbin::soak
