#pragma once

#include <chrono>
#include <cstddef>

// The scheduler's times and sizes. Each trades throughput against latency; correctness depends on none.

namespace bobbin::detail {

/// A thread is stolen from a carrier that is not stuck if it would otherwise wait this long.
inline constexpr std::chrono::microseconds kStealDelay{50};

/// What the cache misses cost if an unstarted thread runs on another core than the thread that starts and joins it.
inline constexpr std::chrono::nanoseconds kCostToMoveNewThread{300};

/// The searching carrier sleeps between scans, for a time that doubles from kStealDelay to this.
inline constexpr std::chrono::microseconds kLongestSearchBackoff{400};

/// How many threads move between two queues at once.
inline constexpr std::size_t kBatchOfThreads = 64;

/// A busy carrier aims to poll its timers this often, and its descriptors every second time.
inline constexpr std::chrono::microseconds kPollInterval{100};

/// An idle carrier that is not the searcher scans this many others before it sleeps.
inline constexpr std::size_t kPeersInShortSearch = 4;

}  // namespace bobbin::detail
