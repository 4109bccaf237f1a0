#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diag/monitor/readings.hpp"
#include "diag/profile/profile_data.hpp"

// The doctor's findings, as a pure function of its measurements. Text from the program is escaped for a terminal.

namespace bobbin::tool {

struct Measurements {
  std::vector<detail::Reading> readings;  // at least two, about evenly spaced
  detail::Observations observations{};
  detail::ProfileData lock_waits{};
};

enum class FindingKind {
  kPoolTooSmall,
  kPoolTooLarge,
  kQueueGrowing,
  kMaxSizeUnreachable,
  kThreadFlood,
  kCommonPoolBlocked,
  kSilentDrops,
  kPinned,
  kPooledVirtualThreads,
  kThreadLocalCache,
  kStopIgnored,
  kSparesExhausted,
  kLockConvoy,
  kStarvedCarriers,
  kResourcePoolExhausted,
};

/// In the order of FindingKind.
inline constexpr std::string_view kFindingKindNames[]{
    "pool-too-small",      "pool-too-large",   "queue-growing", "max-size-unreachable",   "thread-flood",
    "common-pool-blocked", "silent-drops",     "pinned",        "pooled-virtual-threads", "thread-local-cache",
    "stop-ignored",        "spares-exhausted", "lock-convoy",   "starved-carriers",       "resource-pool-exhausted",
};

constexpr std::string_view name_of(FindingKind kind) { return kFindingKindNames[static_cast<std::size_t>(kind)]; }

struct Finding {
  FindingKind kind;
  std::string subject;
  std::string evidence;
  std::string fix;
  std::vector<std::string> stack{};
  std::string holder{};  // what the holder of a lock does, and where
  std::vector<std::string> holder_stack{};
};

/// Checks what threads queue for: locks, carriers and resources.
[[nodiscard]] std::vector<Finding> check_contention(const Measurements& measurements);

[[nodiscard]] std::vector<Finding> check_executors(const Measurements& measurements);
[[nodiscard]] std::vector<Finding> check_threads(const Measurements& measurements);

}  // namespace bobbin::tool
