#pragma once

#include <chrono>

// One platform thread for the process. While any carrier is awake it ticks: it ends slices, finds stuck carriers and
// has spares stand in for them. It also trims the stack pools. When all carriers sleep, so does the watchdog.

namespace bobbin::detail {

inline constexpr std::chrono::milliseconds kWatchdogTick{5};

/// After this, a carrier that one thread holds is stuck.
inline constexpr std::chrono::milliseconds kStallThreshold{20};

/// Starts the watchdog unless it runs. Throws std::system_error, and std::invalid_argument for a bad setting.
void start_watchdog();

/// For a carrier that has woken up, or has given stacks back.
void alert_watchdog() noexcept;

}  // namespace bobbin::detail
