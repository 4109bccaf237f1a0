#include "diag/recording.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "base/clock.hpp"
#include "diag/stack_reader.hpp"
#include "diag/stall_reports.hpp"
#include "diag/thread_sample.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

struct LastingStall {
  std::size_t event = 0;
  pid_t kernel_id = 0;
};

std::uint64_t running_id(Carrier& carrier) {
  std::uint64_t id = 0;
  carrier.scheduler().registry().with_all_locked([&] {
    if (const ThreadControl* thread = carrier.heartbeat().running()) id = thread->context.id;
  });
  return id;
}

// A stall's event has the time from which its carrier has been held, so that time and its thread tell it from
// every other.
std::vector<LastingStall> find_lasting_stalls(const std::vector<RecordedEvent>& events) {
  std::vector<LastingStall> stalls;
  SchedulerCore::for_each([&](SchedulerCore& scheduler) {
    for (Carrier* carrier : scheduler.carriers()) {
      const Deadline since = carrier->heartbeat().held_since.load(std::memory_order_relaxed);
      for (const RecordedEvent& event : std::ranges::equal_range(events, since, {}, &Event::time)) {
        if (event.kind != EventKind::kVirtualThreadPinned || event.thread_id != running_id(*carrier)) continue;
        stalls.push_back(
            {.event = static_cast<std::size_t>(&event - events.data()), .kernel_id = carrier->running_kernel_id()});
      }
    }
  });
  return stalls;
}

void read_missing_stacks(std::vector<RecordedEvent>& events, std::vector<LastingStall> stalls) {
  std::erase_if(stalls, [&](const LastingStall& stall) { return !events[stall.event].stack.empty(); });
  if (stalls.empty()) return;
  std::vector<pid_t> carriers(stalls.size());
  std::ranges::transform(stalls, carriers.begin(), &LastingStall::kernel_id);
  const std::vector<ThreadSample> samples = sample_threads(carriers);
  const std::vector<LastingStall> still = find_lasting_stalls(events);
  StackReader reader;
  for (std::size_t i = 0; i < stalls.size(); ++i) {
    if (std::ranges::find(still, stalls[i].event, &LastingStall::event) == still.end()) continue;
    events[stalls[i].event].stack = compact_frames(reader.frames_of(samples[i].stack));
  }
}

}  // namespace

void name_call_chains(Recording& recording) {
  std::optional<StackReader> reader;
  std::map<CallChain, std::vector<std::string>> known;
  for (RecordedEvent& event : recording.events) {
    if (event.call_chain.empty()) continue;
    if (!reader) reader.emplace();
    const auto [frames, is_new] = known.try_emplace(event.call_chain);
    if (is_new)
      frames->second = compact_frames(without_plumbing_of_wait(reader->symboliser.symbolise(event.call_chain)));
    event.stack = frames->second;
  }
}

LiveRecording take_recording(EventSet kinds, MissingStacks stacks) {
  await_stall_reports();
  LiveRecording recording{read_recording(kinds), {}};
  recording.lasts.resize(recording.events.size());
  const Deadline time = real_now();
  const std::vector<LastingStall> stalls = find_lasting_stalls(recording.events);
  for (const LastingStall& stall : stalls) {
    Event& event = recording.events[stall.event];
    event.duration = time - event.time;
    recording.lasts[stall.event] = true;
  }
  if (stacks == MissingStacks::kRead) {
    read_missing_stacks(recording.events, stalls);
    name_call_chains(recording);
  }
  return recording;
}

}  // namespace bobbin::detail
