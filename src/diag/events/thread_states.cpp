#include "diag/events/thread_states.hpp"

#include <algorithm>
#include <map>

namespace bobbin::detail {
namespace {

struct KnownTime {
  Deadline from = kNever;
  Deadline until;
  std::vector<const Event*> waits;  // by time
};

// A default event may be published by another thread, so it does not prove that its thread ran.
bool is_published_by_its_thread(EventKind kind) noexcept { return !contains(kDefaultEvents, kind); }

}  // namespace

std::vector<RunningSpan> find_running_spans(const Recording& recording) {
  std::map<std::uint64_t, KnownTime> threads;
  for (const Event& event : recording.events) {
    const Deadline end = event.time + event.duration;
    if (!is_published_by_its_thread(event.kind) || end <= recording.has_waits_since) continue;
    KnownTime& known = threads[event.thread_id];
    known.from = std::min(known.from, event.time > recording.has_waits_since ? event.time : end);
    known.until = std::max(known.until, end);
    if (event.kind == EventKind::kThreadWait) known.waits.push_back(&event);
  }
  std::vector<RunningSpan> spans;
  for (const auto& [id, known] : threads) {
    if (known.waits.empty() && known.until - known.from < recording.wait_threshold) continue;
    Deadline from = known.from;
    for (const Event* wait : known.waits) {
      if (wait->time > from) spans.push_back({id, from, wait->time});
      from = std::max(from, wait->time + wait->duration);
    }
    if (known.until > from) spans.push_back({id, from, known.until});
  }
  return spans;
}

}  // namespace bobbin::detail
