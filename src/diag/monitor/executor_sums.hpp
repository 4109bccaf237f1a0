#pragma once

#include <map>
#include <string>

#include <bobbin/pool/executor_stats.hpp>

namespace bobbin::detail {

struct ExecutorSum {
  ExecutorStats stats{};
  double max_size = 0;  // these two may be infinite
  double queue_capacity = 0;
};

/// The live executors, added up by name, or by class if they have none. A sum's counters never fall: it keeps what an
/// earlier call saw in an executor that has since been destroyed. Thread-safe.
[[nodiscard]] std::map<std::string, ExecutorSum> sum_executors();

}  // namespace bobbin::detail
