#include "rehearsal/tally.hpp"

#include <algorithm>
#include <cmath>

namespace bobbin::tool {
namespace {

/// Percentiles of the time from arrival to `moment`, over the completed requests in [begin, end).
std::optional<Percentiles> percentiles_until(Nanoseconds Outcome::* moment, const Profile& profile,
                                             const Recording& recording, std::size_t begin, std::size_t end) {
  std::vector<Nanoseconds> lengths;
  lengths.reserve(end - begin);
  for (std::size_t index = begin; index < end; ++index) {
    const Outcome& outcome = recording.outcomes[index];
    if (outcome.status == RequestStatus::kCompleted)
      lengths.push_back(outcome.*moment - profile.requests[index].arrival);
  }
  if (lengths.empty()) return std::nullopt;

  auto unordered = lengths.begin();
  const auto at = [&](std::size_t percent) {
    const auto rank = lengths.begin() + static_cast<std::ptrdiff_t>((((lengths.size() * percent) + 99) / 100) - 1);
    std::nth_element(unordered, rank, lengths.end());
    unordered = rank;
    return *rank;
  };
  return Percentiles{at(50), at(90), at(99), at(100)};
}

void count_arrival(const Outcome& outcome, Tally& interval) {
  ++interval.arrived;
  if (outcome.status == RequestStatus::kCompleted) ++interval.completed;
  if (outcome.status == RequestStatus::kFailed) ++interval.failed;
  if (outcome.status == RequestStatus::kRejected) ++interval.rejected;
  if (outcome.status == RequestStatus::kUnfinished) ++interval.unfinished;
  if (outcome.ran_on_caller) ++interval.ran_on_caller;
}

}  // namespace

std::vector<Tally> tally(const Profile& profile, const Recording& recording, std::size_t most) {
  const std::vector<Level>& peaks = recording.gauges.peaks();
  const std::size_t fewest = (peaks.size() + most - 1) / most;
  const std::size_t merged =
      most == 1 ? fewest : static_cast<std::size_t>(std::lround(round_step(static_cast<double>(fewest))));
  const Nanoseconds length = recording.gauges.width() * static_cast<Nanoseconds::rep>(merged);
  std::vector<Tally> intervals((peaks.size() + merged - 1) / merged);

  for (std::size_t index = 0; index < peaks.size(); ++index) intervals[index / merged].peak.raise_to(peaks[index]);
  for (std::size_t index = 0; index < profile.requests.size(); ++index) {
    const Outcome& outcome = recording.outcomes[index];
    count_arrival(outcome, intervals.at(static_cast<std::size_t>(profile.requests[index].arrival / length)));
    if (outcome.status == RequestStatus::kCompleted)
      ++intervals.at(static_cast<std::size_t>(outcome.end / length)).completions;
  }

  std::size_t first = 0;
  Nanoseconds begin{};
  for (Tally& interval : intervals) {
    interval.begin = begin;
    interval.length = length;
    interval.latency = percentiles_until(&Outcome::end, profile, recording, first, first + interval.arrived);
    interval.wait = percentiles_until(&Outcome::start, profile, recording, first, first + interval.arrived);
    first += interval.arrived;
    begin += length;
  }
  return intervals;
}

}  // namespace bobbin::tool
