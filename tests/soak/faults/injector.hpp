#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bobbin::soak {

enum Fault : std::uint8_t { kDelay, kAllocation, kMmap, kMadvise, kMprotect, kThreadCreation, kEpollCtl, kFaults };

inline constexpr std::array<std::string_view, kFaults> kFaultNames{"delay",    "allocation",      "mmap",     "madvise",
                                                                   "mprotect", "thread creation", "epoll_ctl"};

/// For each Fault: N to inject it with a probability of 1/N, or 0 for never.
using FaultRates = std::array<std::uint32_t, kFaults>;

/// For a trial that may meet every fault.
inline constexpr FaultRates kAllFaults{1, 1, 1, 1, 1, 1, 1};

/// For the whole process, from now on.
void set_fault_rates(const FaultRates& rates) noexcept;

/// Stops injecting faults for good, whatever rates another thread sets.
void end_faults() noexcept;

/// Decides at random whether to inject `fault` now, and counts it if so. Safe in a signal handler and in the allocator.
[[nodiscard]] bool should_inject(Fault fault) noexcept;
[[nodiscard]] std::uint64_t injection_count(Fault fault) noexcept;
void reset_counts() noexcept;

/// From now on the calling thread sleeps around each atomic operation, so that the others overtake it wherever they
/// can. The process aborts if such an operation is on freed memory.
void go_in_slow_motion() noexcept;

/// Each thread has its own random sequence, which depends on the seed and on how many threads began one earlier.
void set_seed(std::uint64_t seed) noexcept;
[[nodiscard]] std::uint32_t random_below(std::uint32_t bound) noexcept;
[[nodiscard]] inline bool one_in(std::uint32_t chances) noexcept { return random_below(chances) == 0; }

}  // namespace bobbin::soak
