#include <chrono>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "diag/events/recording.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

/// For each of `events`, the label of the track that it is drawn on.
std::vector<std::string> tracks_of(const std::vector<Event>& events) {
  detail::LiveRecording recording{{}, std::vector<bool>(events.size())};
  for (const Event& event : events) recording.events.push_back({event});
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

/// The slices of one request's states, as "from-until name" in milliseconds, by time.
std::vector<std::string> states_of_request(Deadline has_waits_since) {
  const auto event = [](EventKind kind, std::chrono::milliseconds from, std::chrono::milliseconds until,
                        std::chrono::milliseconds ready) {
    return detail::RecordedEvent{{.kind = kind,
                                  .thread_id = 7,
                                  .source = "x",
                                  .reason = "a latch",
                                  .duration = until - from,
                                  .time = Deadline(from),
                                  .ready_time = ready}};
  };
  const detail::LiveRecording recording{
      {.events = {event(EventKind::kSpan, 10ms, 90ms, 0ms), event(EventKind::kThreadWait, 20ms, 40ms, 5ms),
                  event(EventKind::kThreadWait, 50ms, 70ms, 20ms)},
       .has_waits_since = has_waits_since},
      std::vector<bool>(3)};
  const nlohmann::json trace = nlohmann::json::parse(detail::as_trace_json(recording));
  std::vector<std::string> states;
  for (const nlohmann::json& line : trace.at("traceEvents")) {
    if (line.value("cat", "") != "state") continue;
    const std::string name = line.at("name");
    const long from = line.at("ts").get<long>() / 1000;
    states.push_back(
        fmt::format("{}-{} {}", from, from + (line.at("dur").get<long>() / 1000), name.substr(0, name.find(','))));
  }
  std::ranges::sort(states);
  return states;
}

TEST(TraceJsonTest, AThreadRunsBetweenItsWaitsButOnlyWhereNoWaitCanBeMissing) {
  EXPECT_THAT(states_of_request(Deadline(5ms)), ElementsAre("10-20 Running", "20-35 Waiting for a latch", "35-40 Ready",
                                                            "40-50 Running", "50-70 Ready", "70-90 Running"));
  EXPECT_THAT(states_of_request(Deadline(45ms)),
              ElementsAre("20-35 Waiting for a latch", "35-40 Ready", "50-70 Ready", "70-90 Running"));
  EXPECT_THAT(states_of_request(kNever), ElementsAre("20-35 Waiting for a latch", "35-40 Ready", "50-70 Ready"));
}

TEST(TraceJsonTest, TheStacksOfVeryManyWaitsAreShortened) {
  const auto frames_of_each = [](std::size_t waits) {
    const auto code = reinterpret_cast<std::uintptr_t>(&tracks_of);
    detail::Recording recording{.events = {waits, {{.kind = EventKind::kThreadWait}, std::vector(60, code)}}};
    detail::name_call_chains(recording);
    return recording.events.back().stack.size();
  };
  EXPECT_EQ(frames_of_each(10), 60U);
  EXPECT_THAT(frames_of_each(20'000), testing::AllOf(testing::Ge(1U), testing::Le(13U)));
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
