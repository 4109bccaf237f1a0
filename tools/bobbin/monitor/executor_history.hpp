#pragma once

#include <cstdint>
#include <vector>

#include "diag/monitor/readings.hpp"

namespace bobbin::tool {

/// One executor's figures over the readings that include it, which must outlive this object.
class ExecutorHistory {
 public:
  using Figure = std::uint64_t detail::ExecutorReading::*;

  /// At least one reading has the executor `id`.
  ExecutorHistory(const std::vector<detail::Reading>& readings, std::uint64_t id);

  [[nodiscard]] const detail::ExecutorReading& first() const { return *steps_.front(); }
  [[nodiscard]] const detail::ExecutorReading& last() const { return *steps_.back(); }
  [[nodiscard]] double seconds() const { return seconds_; }

  /// From the first reading to the last.
  [[nodiscard]] double rise(Figure figure) const { return rise(figure, first(), last()); }
  [[nodiscard]] double mean(Figure figure) const;
  [[nodiscard]] std::uint64_t least(Figure figure) const;
  [[nodiscard]] std::uint64_t most(Figure figure) const;

  /// The share of the readings in which `figure` is above zero.
  [[nodiscard]] double share_with(Figure figure) const;

  /// In how many quarters of the time `figure` rose. None, with fewer than five readings.
  [[nodiscard]] int quarters_rising(Figure figure) const;

  /// Tasks offered, whether they were accepted or not.
  [[nodiscard]] double arrivals() const;

  /// Whether tasks kept coming, and were enough to judge by. One batch is not a load.
  [[nodiscard]] bool has_steady_load() const;

 private:
  static double rise(Figure figure, const detail::ExecutorReading& from, const detail::ExecutorReading& to) {
    return static_cast<double>(to.*figure) - static_cast<double>(from.*figure);
  }

  std::vector<const detail::ExecutorReading*> steps_;
  double seconds_ = 0;
};

}  // namespace bobbin::tool
