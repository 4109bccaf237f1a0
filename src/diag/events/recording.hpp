#pragma once

#include <string>
#include <vector>

#include "trace/recorder.hpp"

namespace bobbin::detail {

/// Rises when a reader of the last version could misread a recording.
inline constexpr int kRecordingVersion = 1;

/// kRead needs more stack than a virtual thread may have.
enum class MissingStacks : bool { kLeave, kRead };

struct LiveRecording : Recording {
  std::vector<bool> lasts;  // for each event, whether it is a stall that has not ended
};

/// Waits up to two seconds for stalls that are still being symbolised, and then calls read_recording(). A stall that
/// has not ended gets its duration so far.
[[nodiscard]] LiveRecording take_recording(EventSet kinds, MissingStacks stacks);

/// Symbolises the stack of each wait, as MissingStacks::kRead does too. Beyond 8 MiB in all, stacks are shortened.
void name_call_chains(Recording& recording);

/// Chrome's trace-event JSON, with a line for each event. A thread has a track, and others for its stalls and states.
[[nodiscard]] std::string as_trace_json(const LiveRecording& recording);

}  // namespace bobbin::detail
