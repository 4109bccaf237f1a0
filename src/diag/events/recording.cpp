#include "diag/events/recording.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/clock.hpp"
#include "diag/events/stall_reports.hpp"
#include "diag/stacks/stack_reader.hpp"
#include "diag/stacks/thread_sample.hpp"
#include "vthread/scheduler/carrier.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

// A limit is needed because each wait carries its own copy of its stack, in the file and several times in memory.
constexpr std::size_t kBytesOfStacks = std::size_t{8} << 20U;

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

// A stall's event carries its carrier's `held_since` as its time, so the time and the thread together identify it.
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

// If the frames exceed `room` bytes, keeps the program's innermost ones, and at least one.
std::vector<std::string> frames_within(SourceStack stack, std::size_t room) {
  const auto size_of = [](const SourceFrame& frame) { return frame.compact().size() + sizeof(std::string); };
  std::size_t size = 0;
  for (const SourceFrame& frame : stack) size += size_of(frame);
  if (size <= room) return compact_frames(stack);
  if (!std::ranges::all_of(stack, &SourceFrame::is_in_runtime))
    std::erase_if(stack, [](const SourceFrame& frame) { return frame.is_in_runtime; });
  std::size_t kept = 1;
  for (size = size_of(stack.front()); kept < stack.size() && size + size_of(stack[kept]) <= room; ++kept)
    size += size_of(stack[kept]);
  stack.resize(kept);
  return compact_frames(stack);
}

}  // namespace

void name_call_chains(Recording& recording) {
  const auto has_chain = [](const RecordedEvent& event) { return !event.call_chain.empty(); };
  const auto waits = static_cast<std::size_t>(std::ranges::count_if(recording.events, has_chain));
  if (waits == 0) return;
  StackReader reader;
  std::map<CallChain, std::vector<std::string>> known;
  for (RecordedEvent& event : recording.events) {
    if (!has_chain(event)) continue;
    const auto [frames, is_new] = known.try_emplace(std::exchange(event.call_chain, {}));
    if (is_new) {
      frames->second =
          frames_within(without_wait_internals(reader.symboliser.symbolise(frames->first)), kBytesOfStacks / waits);
    }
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
