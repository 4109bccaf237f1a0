#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <map>
#include <utility>

#include <fmt/format.h>

#include <bobbin/base/version.hpp>

#include "base/clock.hpp"
#include "diag/json_string.hpp"
#include "diag/recording.hpp"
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
  add("source", event.source);
  add("reason", event.reason);
  add("pinnedBy", event.pinned_by);
  if (lasts) json += R"(,"unfinished":true)";
  if (!event.stack.empty()) json += R"(,"stackTrace":)" + json_array(event.stack, json_string);
  return json += '}';
}

std::string track_label(const Event& event, bool is_stall) {
  std::string label = event.thread_id == 0 ? "runtime" : fmt::format("#{}", event.thread_id);
  if (!event.thread_name.empty()) label += " " + event.thread_name;
  return is_stall ? label + " (stalls)" : label;
}

class TraceWriter {
 public:
  TraceWriter() {
    json_ = fmt::format(R"({{"traceEvents":[{}{{"name":"process_name","ph":"M","pid":{},"args":{{"name":{}}}}})", '\n',
                        process_, json_string(program_invocation_short_name));
  }

  void add(const Event& event, bool lasts) {
    const bool is_span = event.kind == EventKind::kTaskSpan || event.kind == EventKind::kVirtualThreadPinned;
    const std::size_t track = track_of(event);
    begin_line(name_of(event.kind), event.time, track);
    json_ += is_span ? R"("ph":"X","dur":)" + microseconds_of(event.duration) : R"("ph":"i","s":"t")";
    json_ += R"(,"args":)" + arguments_of(event, lasts) + '}';
  }

  // Perfetto does not show `otherData`, so a loss is also marked on the timeline.
  std::string finish(const Recording& recording) {
    if (recording.overwritten != 0) {
      begin_line("EventsOverwritten", recording.events.empty() ? real_now() : recording.events.front().time, 0);
      json_ += fmt::format(R"("ph":"i","s":"p","args":{{"count":{}}}}})", recording.overwritten);
    }
    json_ += fmt::format(
        "\n],\n"
        R"("otherData":{{"formatVersion":{},"bobbinVersion":"{}","date":"{}","dateTs":{},"events":{},"overwrittenEvents":{}}}}})"
        "\n",
        kRecordingVersion, BOBBIN_VERSION_STRING, iso_date(std::chrono::system_clock::now()),
        microseconds_of(real_now().time_since_epoch()), recording.events.size(), recording.overwritten);
    return std::move(json_);
  }

 private:
  void begin_line(std::string_view name, Deadline time, std::size_t track) {
    json_ += ",\n";
    json_ += fmt::format(R"({{"name":"{}","cat":"bobbin","ts":{},"pid":{},"tid":{},)", name,
                         microseconds_of(time.time_since_epoch()), process_, track);
  }

  // Tracks are numbered afresh, because the format's numbers have 32 bits and a thread's id has 64. The spans of one
  // track must nest, and a stall may begin in a task and outlast it, so a thread's stalls have a second track.
  std::size_t track_of(const Event& event) {
    const bool is_stall = event.kind == EventKind::kVirtualThreadPinned;
    const auto [found, is_new] = tracks_.emplace(std::pair(event.thread_id, is_stall), process_ + tracks_.size() + 1);
    if (is_new) {
      json_ += ",\n";
      json_ += fmt::format(R"({{"name":"thread_name","ph":"M","pid":{},"tid":{},"args":{{"name":{}}}}})", process_,
                           found->second, json_string(track_label(event, is_stall)));
    }
    return found->second;
  }

  const std::size_t process_ = static_cast<std::size_t>(getpid());
  std::map<std::pair<std::uint64_t, bool>, std::size_t> tracks_;
  std::string json_;
};

}  // namespace

std::string as_trace_json(const LiveRecording& recording) {
  TraceWriter writer;
  for (std::size_t i = 0; i < recording.events.size(); ++i) writer.add(recording.events[i], recording.lasts[i]);
  return writer.finish(recording);
}

}  // namespace bobbin::detail
