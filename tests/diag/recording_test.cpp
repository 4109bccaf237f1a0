#include <nlohmann/json.hpp>

#include "children.hpp"

namespace bobbin::test {
namespace {

using testing::HasSubstr;

class RecordingTest : public WithChildren {
 protected:
  [[nodiscard]] std::string file() const { return folder() + "/recording.json"; }

  void load(const std::string& path) { trace_ = nlohmann::json::parse(detail::read_system_file(path)); }

  Outcome record(const Child& program, const std::string& duration, const std::string& events = "") {
    Outcome outcome = command(
        {"record", program.id(), "--duration", duration, "--events", events, "--output", file(), "--overwrite"});
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    load(file());
    return outcome;
  }

  /// The events called `name`, each as one line of JSON with its keys in order.
  [[nodiscard]] std::vector<std::string> events(const std::string& name) const {
    std::vector<std::string> found;
    for (const nlohmann::json& event : trace_.at("traceEvents")) {
      if (event.at("name") == name) found.push_back(event.dump());
    }
    return found;
  }

  void expect_event(const std::string& name, const std::string& pattern) const {
    EXPECT_THAT(events(name), testing::Contains(testing::ContainsRegex(pattern))) << name;
  }

  void expect_default_events() const {
    expect_event(
        "VirtualThreadPinned",
        R"("pinnedBy":"a PinGuard","reason":"pinned while waiting for a latch","source":"shop-1".*wait_pinned.*"threadName":"pinner","unfinished":true.*"ph":"X")");
    expect_event("SpareCarrierFailed", R"("reason":"all 1 are in use.*"source":"shop")");
    expect_event("VirtualThreadSubmitFailed", R"("reason":"std::system_error: .*"source":"shop")");
    expect_event("CommonPoolBlocked", R"("reason":"waiting for a latch","source":"common")");
    expect_event("TaskRejected", R"("reason":"it is full","source":"full")");
    expect_event("FailureLost", R"("reason":"std::runtime_error: nobody reads this")");
  }

  [[nodiscard]] std::size_t figure(const char* key) const { return trace_.at("otherData").at(key); }

 private:
  nlohmann::json trace_;
};

TEST_F(RecordingTest, TheVariableHasEveryEventWrittenAtExit) {
  Child& program = start({"every-event"}, {"BOBBIN_RECORD=" + folder() + "/run-%p.json",
                                           "BOBBIN_RECORD_EVENTS=Threads, tasks", "BOBBIN_CONTROL=off"});
  ASSERT_EQ(program.finish(), 0) << program.errors();
  load(folder() + "/run-" + program.id() + ".json");
  expect_default_events();
  expect_event("VirtualThreadStart", R"("source":"shop-1".*"threadName":"pinner")");
  expect_event("TaskSpan", R"("reason":"completed","source":"full".*"dur":.*"ph":"X")");
  EXPECT_THAT(events("VirtualThreadEnd"), testing::ElementsAre(HasSubstr(R"("threadName":"a\"b\\c\n\u001b[2J�")")));
  EXPECT_EQ(figure("formatVersion"), 1U);
  EXPECT_EQ(figure("overwrittenEvents"), 0U);
}

TEST_F(RecordingTest, TheCommandGetsWhatHappenedBeforeItCame) {
  record(start({"every-event"}), "0s");
  expect_default_events();
  for (const char* name : {"VirtualThreadStart", "VirtualThreadEnd", "TaskSpan"}) EXPECT_TRUE(events(name).empty());
}

TEST_F(RecordingTest, TheCommandTurnsOnTheEventsThatItNames) {
  const Child& program = start({"shared-table"});
  ASSERT_TRUE(eventually([&] {
    record(program, "20ms", "threads");
    return !events("VirtualThreadStart").empty() && !events("VirtualThreadEnd").empty();
  }));
  EXPECT_TRUE(events("TaskSpan").empty());
  ASSERT_TRUE(eventually([&] {
    record(program, "20ms", "tasks");
    return !events("TaskSpan").empty();
  }));
}

TEST_F(RecordingTest, SaysHowManyEventsWereOverwritten) {
  const Outcome outcome = record(start({"drops", "9000"}), "0s");
  EXPECT_GT(figure("overwrittenEvents"), 0U);
  EXPECT_EQ(events("TaskRejected").size() + figure("overwrittenEvents"), 9000U);
  expect_event("EventsOverwritten", fmt::format(R"("count":{}\}})", figure("overwrittenEvents")));
  EXPECT_THAT(outcome.errors, testing::ContainsRegex("; [1-9][0-9,]* overwritten"));
}

TEST_F(RecordingTest, AnInterruptEndsItEarly) {
  const Child& program = start({"drops", "3"});
  Child recorder({.words = {BOBBIN_COMMAND, "record", program.id(), "--duration", "1h", "--output", file()},
                  .variables = {"BOBBIN_CONTROL_DIR=" + folder()}});
  ASSERT_TRUE(eventually([&] { return recorder.errors().starts_with("Recording"); }));
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.finish(), 0) << recorder.errors();
  load(file());
  EXPECT_EQ(events("TaskRejected").size(), 3U);
  EXPECT_THAT(command({"record", program.id(), "--output", file()}).errors, HasSubstr("--overwrite"));
}

TEST_F(RecordingTest, BadInputIsNamed) {
  EXPECT_THAT(command({"record", "1", "--events", "thread"}).errors, HasSubstr(R"(--events has "thread")"));
  EXPECT_THAT(command({"record", "1", "--duration", "5"}).errors, HasSubstr("--duration"));
  EXPECT_THAT(command({"record", "1", "--output", folder() + "/no/file"}).errors, HasSubstr("cannot write"));
  const auto errors_with = [&](const std::string& variable) {
    return run({.words = {STUCK_PROGRAM, "drops"}, .variables = {variable}}).errors;
  };
  EXPECT_THAT(errors_with("BOBBIN_RECORD=" + folder()), HasSubstr("cannot be written: Is a directory"));
  EXPECT_THAT(errors_with("BOBBIN_RECORD=/dev/full"), HasSubstr("the recording is lost"));
  EXPECT_THAT(errors_with("BOBBIN_RECORD_EVENTS=all"), HasSubstr(R"(BOBBIN_RECORD_EVENTS has "all")"));
}

}  // namespace
}  // namespace bobbin::test
