#pragma once

#include <atomic>
#include <cstdint>

#include <bobbin/task/detail/work.hpp>

// What this layer needs from those above it. src/wiring.cpp defines them.

namespace bobbin::detail {

/// Runs a timer's follow-up where it delays no other timer.
void run_follow_up(Work& follow_up) noexcept;

/// Waits, on either kind of thread, while `count` holds `seen`. Throws Cancelled on a stop request.
void await_armed_timers(const std::atomic<std::uint32_t>& count, std::uint32_t seen);

/// Wakes those who wait for `count` to change.
void notify_timer_armed(const std::atomic<std::uint32_t>& count) noexcept;

/// ManualClock::settle().
void settle_process();

}  // namespace bobbin::detail
