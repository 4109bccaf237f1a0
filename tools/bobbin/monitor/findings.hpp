#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diag/monitor/readings.hpp"
#include "diag/profile/profile_data.hpp"

// The doctor's judgement, as a pure function of what it saw. Text from the program is escaped for a terminal.

namespace bobbin::tool {

struct Examination {
  std::vector<detail::Reading> readings;  // at least two, about evenly spaced
  detail::Observations observations{};
  detail::ProfileData lock_waits{};
};

enum class Ailment {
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

/// In the order of Ailment.
inline constexpr std::string_view kAilmentNames[]{
    "pool-too-small",      "pool-too-large",   "queue-growing", "max-size-unreachable",   "thread-flood",
    "common-pool-blocked", "silent-drops",     "pinned",        "pooled-virtual-threads", "thread-local-cache",
    "stop-ignored",        "spares-exhausted", "lock-convoy",   "starved-carriers",       "resource-pool-exhausted",
};

constexpr std::string_view name_of(Ailment ailment) { return kAilmentNames[static_cast<std::size_t>(ailment)]; }

struct Finding {
  Ailment ailment;
  std::string subject;
  std::string evidence;
  std::string cure;
  std::vector<std::string> stack{};
  std::string holder{};  // what the holder of a lock does, and where
  std::vector<std::string> holder_stack{};
};

/// Those that threads queue for: locks, carriers and resources.
[[nodiscard]] std::vector<Finding> judge_contention(const Examination& examination);

[[nodiscard]] std::vector<Finding> judge_executors(const Examination& examination);
[[nodiscard]] std::vector<Finding> judge_threads(const Examination& examination);

}  // namespace bobbin::tool
