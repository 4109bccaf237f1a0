#pragma once

#include <chrono>
#include <cstddef>

// The scheduler's times and sizes. Each trades speed against latency, and none is needed for it to be right.

namespace bobbin::detail {

/// A thread is stolen from a moving carrier if it would otherwise wait this long.
inline constexpr std::chrono::microseconds kStealDelay{50};

/// The searching carrier looks again after a nap, which doubles from kStealDelay to this while it finds nothing.
inline constexpr std::chrono::microseconds kLongestNap{400};

/// How many threads move between two queues at once.
inline constexpr std::size_t kBatchOfThreads = 64;

/// A busy carrier aims to look at its timers this often, and at its descriptors every second time.
inline constexpr std::chrono::microseconds kPollInterval{100};

/// An idle carrier that is not the searcher looks at this many others before it sleeps.
inline constexpr std::size_t kPeersInGlance = 4;

}  // namespace bobbin::detail
