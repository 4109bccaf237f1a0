#pragma once

#include <cstdint>
#include <vector>

#include "trace/recorder.hpp"

namespace bobbin::detail {

struct RunningSpan {
  std::uint64_t thread_id = 0;
  Deadline from;
  Deadline until;
};

/// The time between a thread's recorded waits, in which it ran or had only shorter ones. That is known only from one of
/// its events to another, and only since the recording has had every wait.
[[nodiscard]] std::vector<RunningSpan> find_running_spans(const Recording& recording);

}  // namespace bobbin::detail
