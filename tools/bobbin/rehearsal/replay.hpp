#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <bobbin/pool/histogram.hpp>

#include "rehearsal/gauges.hpp"
#include "rehearsal/plan.hpp"

namespace bobbin::tool {

enum class RequestStatus : std::uint8_t { kUnfinished, kCompleted, kFailed, kRejected };

/// What became of one request. It has a start and an end only if it completed or failed.
struct Outcome {
  Nanoseconds start{};
  Nanoseconds end{};
  RequestStatus status = RequestStatus::kUnfinished;
  bool ran_on_caller = false;
};

/// All that a replay saw, in the profile's time.
struct Recording {
  std::vector<Outcome> outcomes;  ///< In the order of the requests.
  Gauges gauges;                  ///< They reach past every arrival and every end.
  Histogram lateness{};           ///< Of the replay itself, in handing over each request.
};

/// Counts that another thread may read during a replay.
struct Progress {
  std::atomic<std::size_t> settled = 0;
  std::atomic<std::size_t> rejected = 0;
  std::atomic<std::size_t> queued = 0;
};

/// Builds the plan's executor, and hands it each request when that is due, whatever became of the earlier ones. A
/// request holds its thread, asleep, for its service time. Returns when all have settled or the drain is over.
[[nodiscard]] Recording replay(const Profile& profile, const Demand& demand, const Plan& plan, Progress& progress);

}  // namespace bobbin::tool
