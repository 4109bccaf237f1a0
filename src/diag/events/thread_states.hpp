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

/// The spans between a thread's recorded waits, in which it ran or waited for less than the threshold. They cover only
/// the time between its first and last events, and only since waits have been recorded without a gap.
[[nodiscard]] std::vector<RunningSpan> find_running_spans(const Recording& recording);

}  // namespace bobbin::detail
