#include "monitor/executor_history.hpp"

#include <algorithm>

#include "pool/service/executor_info.hpp"

namespace bobbin::tool {

using detail::ExecutorReading;

ExecutorHistory::ExecutorHistory(const std::vector<detail::Reading>& readings, std::uint64_t id) {
  double start = 0;
  for (const detail::Reading& reading : readings) {
    const auto found = std::ranges::find(reading.executors, id, &ExecutorReading::id);
    if (found == reading.executors.end()) continue;
    if (steps_.empty()) start = reading.time;
    steps_.push_back(&*found);
    seconds_ = reading.time - start;
  }
}

double ExecutorHistory::mean(Figure figure) const {
  double sum = 0;
  for (const ExecutorReading* step : steps_) sum += static_cast<double>(step->*figure);
  return sum / static_cast<double>(steps_.size());
}

std::uint64_t ExecutorHistory::least(Figure figure) const { return std::ranges::min(steps_, {}, figure)->*figure; }

std::uint64_t ExecutorHistory::most(Figure figure) const { return std::ranges::max(steps_, {}, figure)->*figure; }

double ExecutorHistory::share_with(Figure figure) const {
  return 1 - (static_cast<double>(std::ranges::count(steps_, 0U, figure)) / static_cast<double>(steps_.size()));
}

int ExecutorHistory::quarters_rising(Figure figure) const {
  const std::size_t gaps = steps_.size() - 1;
  int rising = 0;
  for (std::size_t quarter = 0; gaps >= 4 && quarter < 4; ++quarter) {
    if (rise(figure, *steps_[gaps * quarter / 4], *steps_[gaps * (quarter + 1) / 4]) > 0) ++rising;
  }
  return rising;
}

// A task that is evicted or shed has been counted as submitted too.
double ExecutorHistory::arrivals() const {
  const bool drops_accepted = last().sheds || last().policy == name_of(detail::PolicyKind::kDiscardOldest);
  return rise(&ExecutorReading::submitted) + (drops_accepted ? 0 : rise(&ExecutorReading::rejected));
}

bool ExecutorHistory::has_steady_load() const {
  return arrivals() >= 20 &&
         std::max(quarters_rising(&ExecutorReading::submitted), quarters_rising(&ExecutorReading::rejected)) >= 3;
}

}  // namespace bobbin::tool
