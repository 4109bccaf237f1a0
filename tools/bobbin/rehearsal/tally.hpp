#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "rehearsal/replay.hpp"

namespace bobbin::tool {

/// Exact, by nearest rank.
struct Percentiles {
  Nanoseconds p50{};
  Nanoseconds p90{};
  Nanoseconds p99{};
  Nanoseconds max{};
};

/// One interval of a rehearsal. A request counts where it arrived, except in `completions`.
struct Tally {
  Nanoseconds begin{};
  Nanoseconds length{};
  std::size_t arrived = 0;
  std::size_t completed = 0;
  std::size_t failed = 0;
  std::size_t rejected = 0;
  std::size_t unfinished = 0;
  std::size_t ran_on_caller = 0;
  std::size_t completions = 0;  ///< Requests that completed during it.
  Level peak{};

  /// Of the requests that completed, if any did: from when each was due to its end, and to its start.
  std::optional<Percentiles> latency{};
  std::optional<Percentiles> wait{};

  [[nodiscard]] double per_second(std::size_t count) const { return static_cast<double>(count) / in_seconds(length); }
};

/// The whole rehearsal, in at most `most` intervals of one length.
[[nodiscard]] std::vector<Tally> tally(const Profile& profile, const Recording& recording, std::size_t most);

}  // namespace bobbin::tool
