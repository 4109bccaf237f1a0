#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <map>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/version.hpp>

#include "base/clock.hpp"
#include "base/hooks_link.hpp"
#include "diag/events/recording.hpp"
#include "diag/events/thread_states.hpp"
#include "diag/json_string.hpp"
#include "diag/wording.hpp"

namespace bobbin::detail {
namespace {

std::string microseconds_of(std::chrono::nanoseconds length) {
  return fmt::format("{}.{:03}", length.count() / 1000, length.count() % 1000);
}

std::string arguments_of(const Event& event, bool lasts) {
  std::string json = fmt::format(R"({{"threadId":{})", event.thread_id);
  const auto add = [&](std::string_view key, const std::string& text) {
    if (!text.empty()) json += fmt::format(R"(,"{}":{})", key, json_string(text));
  };
  add("threadName", event.thread_name);
  add(event.kind == EventKind::kThreadWait ? "wokenBy" : "source", event.source);
  if (event.waker_id != 0) json += fmt::format(R"(,"wokenByThreadId":{})", event.waker_id);
  add("reason", event.reason);
  add("pinnedBy", event.pinned_by);
  if (lasts) json += R"(,"unfinished":true)";
  if (!event.stack.empty()) json += R"(,"stackTrace":)" + json_array(event.stack, json_string);
  return json += '}';
}

// The spans of one track must nest. A stall or a running state may begin in a task and outlast it, so each kind has its
// own track.
enum class Track : std::uint8_t { kEvents, kStates, kStalls };

// A thread that serves one request after another may have many names.
class ThreadLabels {
 public:
  explicit ThreadLabels(const Recording& recording) {
    for (const Event& event : recording.events) {
      if (event.thread_name.empty()) continue;
      Names& names = names_.try_emplace(event.thread_id, Names{event.thread_name}).first->second;
      names.has_others |= names.first != event.thread_name;
    }
  }

  [[nodiscard]] std::string of(std::uint64_t thread_id, Track track) const {
    std::string label = thread_id == 0 ? "runtime" : fmt::format("#{}", thread_id);
    if (const auto found = names_.find(thread_id); found != names_.end()) {
      label += fmt::format(" {}{}", found->second.first, found->second.has_others ? " and other names" : "");
    }
    if (track == Track::kEvents) return label;
    return label + (track == Track::kStates ? " (states)" : " (stalls)");
  }

 private:
  struct Names {
    std::string_view first;
    bool has_others = false;
  };

  std::map<std::uint64_t, Names> names_;
};

class TraceWriter {
 public:
  explicit TraceWriter(const Recording& recording) : labels_(recording) {
    json_ = fmt::format(R"({{"traceEvents":[{}{{"name":"process_name","ph":"M","pid":{},"args":{{"name":{}}}}})", '\n',
                        process_, json_string(program_invocation_short_name));
  }

  void add(const Event& event, bool lasts) {
    const std::string arguments = arguments_of(event, lasts);
    const auto add_whole = [&](std::string_view name, std::string_view category, Track track) {
      add_span({name, category}, track_of(event.thread_id, track), event.time, event.duration, arguments);
    };
    if (event.kind == EventKind::kThreadWait) {
      add_wait(event, arguments);
    } else if (event.kind == EventKind::kSpan) {
      add_whole(event.source, "span", Track::kEvents);
    } else if (event.kind == EventKind::kTaskSpan || event.kind == EventKind::kVirtualThreadPinned) {
      add_whole(name_of(event.kind), "bobbin", event.kind == EventKind::kTaskSpan ? Track::kEvents : Track::kStalls);
    } else {
      begin_line({name_of(event.kind)}, event.time, track_of(event.thread_id, Track::kEvents));
      json_ += R"("ph":"i","s":"t","args":)" + arguments + '}';
    }
  }

  // Without the hooks, a library's wait for its server makes no event.
  void add(const RunningSpan& span) {
    const bool has_hooks = bobbin_hooks_check_runtime != nullptr;
    add_span({has_hooks ? "Running" : "Running, or blocked outside bobbin", "state"},
             track_of(span.thread_id, Track::kStates), span.from, span.until - span.from,
             fmt::format(R"({{"threadId":{}}})", span.thread_id));
  }

  // Perfetto does not show `otherData`, so a loss is also marked on the timeline.
  std::string finish(const Recording& recording) {
    if (recording.overwritten != 0) {
      begin_line({"EventsOverwritten"}, recording.events.empty() ? real_now() : recording.events.front().time, 0);
      json_ += fmt::format(R"("ph":"i","s":"p","args":{{"count":{}}}}})", recording.overwritten);
    }
    json_ += fmt::format(
        "\n],\n"
        R"("otherData":{{"formatVersion":{},"bobbinVersion":"{}","date":"{}","dateTs":{},"events":{},"overwrittenEvents":{}{}}}}})"
        "\n",
        kRecordingVersion, BOBBIN_VERSION_STRING, iso_date(std::chrono::system_clock::now()),
        microseconds_of(real_now().time_since_epoch()), recording.events.size(), recording.overwritten,
        recording.has_waits_since != kNever ? R"(,"waitThreshold":)" + microseconds_of(recording.wait_threshold) : "");
    return std::move(json_);
  }

 private:
  struct Title {
    std::string_view name;
    std::string_view category = "bobbin";
  };

  void begin_line(Title title, Deadline time, std::size_t track) {
    json_ += ",\n";
    json_ += fmt::format(R"({{"name":{},"cat":"{}","ts":{},"pid":{},"tid":{},)", json_string(title.name),
                         title.category, microseconds_of(time.time_since_epoch()), process_, track);
  }

  void add_span(Title title, std::size_t track, Deadline time, std::chrono::nanoseconds length,
                const std::string& arguments) {
    begin_line(title, time, track);
    json_ += fmt::format(R"("ph":"X","dur":{},"args":{}}})", microseconds_of(length), arguments);
  }

  // The time spent ready at the end is a slice of its own, which repeats the arguments only if it is the longer part.
  void add_wait(const Event& event, const std::string& arguments) {
    const std::size_t track = track_of(event.thread_id, Track::kStates);
    const std::chrono::nanoseconds waiting = event.duration - event.ready_time;
    const std::string few_arguments = fmt::format(R"({{"threadId":{}}})", event.thread_id);
    if (waiting.count() > 0) add_span({"Waiting for " + event.reason, "state"}, track, event.time, waiting, arguments);
    if (event.ready_time.count() == 0) return;
    add_span({"Ready", "state"}, track, event.time + waiting, event.ready_time,
             event.ready_time > waiting ? arguments : few_arguments);
  }

  // Tracks are renumbered, because the format's numbers have 32 bits and a thread's id has 64.
  std::size_t track_of(std::uint64_t thread_id, Track track) {
    const auto [found, is_new] = tracks_.emplace(std::pair(thread_id, track), process_ + tracks_.size() + 1);
    if (is_new) {
      json_ += ",\n";
      json_ += fmt::format(R"({{"name":"thread_name","ph":"M","pid":{},"tid":{},"args":{{"name":{}}}}})", process_,
                           found->second, json_string(labels_.of(thread_id, track)));
    }
    return found->second;
  }

  const std::size_t process_ = static_cast<std::size_t>(getpid());
  const ThreadLabels labels_;
  std::map<std::pair<std::uint64_t, Track>, std::size_t> tracks_;
  std::string json_;
};

}  // namespace

std::string as_trace_json(const LiveRecording& recording) {
  TraceWriter writer(recording);
  for (std::size_t i = 0; i < recording.events.size(); ++i) writer.add(recording.events[i], recording.lasts[i]);
  for (const RunningSpan& span : find_running_spans(recording)) writer.add(span);
  return writer.finish(recording);
}

}  // namespace bobbin::detail
