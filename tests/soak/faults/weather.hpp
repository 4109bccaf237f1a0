#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bobbin::soak {

enum Fault : std::uint8_t { kDelay, kAllocation, kMmap, kMadvise, kMprotect, kThreadCreation, kEpollCtl, kFaults };

inline constexpr std::array<std::string_view, kFaults> kFaultNames{"delay",    "allocation",      "mmap",     "madvise",
                                                                   "mprotect", "thread creation", "epoll_ctl"};

/// For each Fault: it strikes once in so many chances, or never if that is 0.
using Weather = std::array<std::uint32_t, kFaults>;

/// For a trial that may meet every fault.
inline constexpr Weather kAnyWeather{1, 1, 1, 1, 1, 1, 1};

/// For the whole process, from now on.
void set_weather(const Weather& weather) noexcept;

/// No fault strikes again, whatever weather another thread sets.
void end_faults() noexcept;

/// Gives `fault` a chance. Safe in a signal handler and in the allocator.
[[nodiscard]] bool strikes(Fault fault) noexcept;
[[nodiscard]] std::uint64_t count_of(Fault fault) noexcept;
void reset_counts() noexcept;

/// Each thread draws from a sequence that follows from the seed, and from how many threads drew before it.
void set_seed(std::uint64_t seed) noexcept;
[[nodiscard]] std::uint32_t random_below(std::uint32_t bound) noexcept;
[[nodiscard]] inline bool one_in(std::uint32_t chances) noexcept { return random_below(chances) == 0; }

}  // namespace bobbin::soak
