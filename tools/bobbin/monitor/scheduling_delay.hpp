#pragma once

#include <algorithm>

#include <bobbin/pool/histogram.hpp>

#include "diag/monitor/readings.hpp"

namespace bobbin::tool {

/// The delays that the schedulers called `name` measured between two readings, each as long as its bucket's limit. They
/// go by name, since one may come or go meanwhile.
[[nodiscard]] inline Histogram delays_between(const detail::Reading& before, const detail::Reading& after,
                                              const std::string& name) {
  const auto count_in = [&](const detail::Reading& reading, std::size_t bucket) {
    std::uint64_t count = 0;
    for (const detail::SchedulerReading& one : reading.schedulers) {
      if (one.name == name && bucket < one.delays.size()) count += one.delays[bucket];
    }
    return count;
  };
  Histogram delays;
  for (std::size_t bucket = 0; bucket < Histogram::kBuckets; ++bucket) {
    const std::uint64_t count = count_in(after, bucket);
    delays.add(Histogram::limit_of(bucket), count - std::min(count, count_in(before, bucket)));
  }
  return delays;
}

}  // namespace bobbin::tool
