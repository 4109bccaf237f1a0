#include <chrono>
#include <map>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "diag/recording.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

/// For each of `events`, the label of the track that it is drawn on.
std::vector<std::string> tracks_of(const std::vector<Event>& events) {
  const detail::LiveRecording recording{{.events = events}, std::vector<bool>(events.size())};
  const nlohmann::json trace = nlohmann::json::parse(detail::as_trace_json(recording));
  std::map<std::size_t, std::string> labels;
  std::vector<std::string> tracks;
  for (const nlohmann::json& line : trace.at("traceEvents")) {
    if (line.at("name") == "thread_name") {
      EXPECT_TRUE(labels.emplace(line.at("tid"), line.at("args").at("name")).second) << line;
    } else if (line.at("ph") != "M") {
      tracks.push_back(labels.at(line.at("tid")));
    }
  }
  return tracks;
}

// Perfetto takes spans that partly overlap on one track for an error.
TEST(TraceJsonTest, AStallThatOutlastsItsTaskIsOnAnotherTrack) {
  const Deadline start = detail::real_now();
  const auto span = [&](EventKind kind, std::chrono::milliseconds from) {
    return Event{.kind = kind, .thread_id = 7, .thread_name = "buyer", .duration = 20ms, .time = start + from};
  };
  EXPECT_THAT(tracks_of({span(EventKind::kTaskSpan, 0ms), span(EventKind::kVirtualThreadPinned, 5ms),
                         span(EventKind::kTaskSpan, 30ms), span(EventKind::kVirtualThreadPinned, 35ms)}),
              ElementsAre("#7 buyer", "#7 buyer (stalls)", "#7 buyer", "#7 buyer (stalls)"));
}

TEST(TraceJsonTest, ThreadsWhoseIdsShareTheirLowBitsHaveATrackEach) {
  const auto rejection = [](std::uint64_t thread) {
    return Event{.kind = EventKind::kTaskRejected, .thread_id = thread};
  };
  EXPECT_THAT(tracks_of({rejection(0), rejection(1), rejection(0x1'0000'0001), rejection(1)}),
              ElementsAre("runtime", "#1", "#4294967297", "#1"));
}

}  // namespace
}  // namespace bobbin::test
