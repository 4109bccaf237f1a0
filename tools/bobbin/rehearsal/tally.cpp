#include "rehearsal/tally.hpp"

#include <algorithm>
#include <cmath>

namespace bobbin::tool {
namespace {

/// Of how long after its arrival each completed request in [begin, end) reached `moment`.
std::optional<Percentiles> percentiles_until(Nanoseconds Outcome::* moment, const Profile& profile,
                                             const Recording& recording, std::size_t begin, std::size_t end) {
  std::vector<Nanoseconds> lengths;
  lengths.reserve(end - begin);
  for (std::size_t index = begin; index < end; ++index) {
    const Outcome& outcome = recording.outcomes[index];
    if (outcome.fate == Fate::kCompleted) lengths.push_back(outcome.*moment - profile.requests[index].arrival);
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

void count_arrival(const Outcome& outcome, Tally& stretch) {
  ++stretch.arrived;
  if (outcome.fate == Fate::kCompleted) ++stretch.completed;
  if (outcome.fate == Fate::kFailed) ++stretch.failed;
  if (outcome.fate == Fate::kRejected) ++stretch.rejected;
  if (outcome.fate == Fate::kUnfinished) ++stretch.unfinished;
  if (outcome.ran_on_caller) ++stretch.ran_on_caller;
}

}  // namespace

std::vector<Tally> tally(const Profile& profile, const Recording& recording, std::size_t most) {
  const std::vector<Level>& peaks = recording.gauges.peaks();
  const std::size_t fewest = (peaks.size() + most - 1) / most;
  const std::size_t merged =
      most == 1 ? fewest : static_cast<std::size_t>(std::lround(round_step(static_cast<double>(fewest))));
  const Nanoseconds length = recording.gauges.width() * static_cast<Nanoseconds::rep>(merged);
  std::vector<Tally> stretches((peaks.size() + merged - 1) / merged);

  for (std::size_t index = 0; index < peaks.size(); ++index) stretches[index / merged].peak.raise_to(peaks[index]);
  for (std::size_t index = 0; index < profile.requests.size(); ++index) {
    const Outcome& outcome = recording.outcomes[index];
    count_arrival(outcome, stretches.at(static_cast<std::size_t>(profile.requests[index].arrival / length)));
    if (outcome.fate == Fate::kCompleted) ++stretches.at(static_cast<std::size_t>(outcome.end / length)).completions;
  }

  std::size_t first = 0;
  Nanoseconds begin{};
  for (Tally& stretch : stretches) {
    stretch.begin = begin;
    stretch.length = length;
    stretch.latency = percentiles_until(&Outcome::end, profile, recording, first, first + stretch.arrived);
    stretch.wait = percentiles_until(&Outcome::start, profile, recording, first, first + stretch.arrived);
    first += stretch.arrived;
    begin += length;
  }
  return stretches;
}

}  // namespace bobbin::tool
